"""Proved bounds on the optimum, from any solution. This package calls no solver."""
