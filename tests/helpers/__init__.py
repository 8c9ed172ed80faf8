"""Code that several test modules, and some benchmarks, share."""
