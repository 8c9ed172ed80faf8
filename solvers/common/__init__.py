"""Code that several built-in solvers share."""
