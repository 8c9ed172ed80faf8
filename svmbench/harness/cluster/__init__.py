"""Running jobs on a Dask cluster."""
