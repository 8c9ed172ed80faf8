"""The built-in solvers, one in each module or subpackage."""
