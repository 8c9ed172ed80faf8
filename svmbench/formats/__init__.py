"""Parsers for the model files of other programs."""
