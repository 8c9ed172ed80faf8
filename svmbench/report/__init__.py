"""Summary tables, figures, exports and the HTML page."""
