"""The result tables, their store, and merging."""
