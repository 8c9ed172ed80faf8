"""The command line: argument parsing, output and exit statuses."""
