"""Code that also runs in another interpreter (`python=PATH`): Python 3.10 or later, with NumPy and without svmbench.

Of the rest of svmbench it imports only `errors` and `imports`.
"""
