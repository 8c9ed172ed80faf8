"""The files of exports/: figures and tables at the size of a page of a two-column paper."""
