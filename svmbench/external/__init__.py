"""`verify`: models that were trained elsewhere, each evaluated on the problem that it was given."""
