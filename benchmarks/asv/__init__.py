"""The asv suite; docs/dashboard.md says how to run it."""
