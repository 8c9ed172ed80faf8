"""Inspecting plugins in a worker, and sending them to other processes."""
