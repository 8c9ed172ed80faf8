"""The reference optimum, and what follows from it: roles, capacity, comparisons and verdicts."""
