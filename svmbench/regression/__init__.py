"""Regression tracking for solvers: baselines and asv benchmarks."""
