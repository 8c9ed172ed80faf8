"""File readers. Each is an entry point in `svmbench.readers`, named for its extension: path → Dataset or DataFrame."""
