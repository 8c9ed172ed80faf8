"""The calls of one job: tolerance search, repeats and verification."""
