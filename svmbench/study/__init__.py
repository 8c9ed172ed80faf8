"""Whole classifiers built from binary problems, and published results."""
