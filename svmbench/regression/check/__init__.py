"""`check`: baselines, timing relative to a control, and the comparison of two runs."""
