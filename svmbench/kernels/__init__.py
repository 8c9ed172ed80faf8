"""Kernel functions, and their evaluation in tiles with proved rounding bounds."""
