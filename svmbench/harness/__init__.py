"""Runs a suite: every solver on every problem, isolated, timed and certified."""
