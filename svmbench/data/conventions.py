"""Conventional tokens for a missing value, and conventional names of a table's label column."""

MISSING_TOKENS = frozenset(["", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null"])
LABEL_NAMES = frozenset(["y", "label", "class", "target"])
