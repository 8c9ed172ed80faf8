"""Solvers that are made from an estimator, or that run in another interpreter."""
