"""Generators, bundled data and file readers."""
