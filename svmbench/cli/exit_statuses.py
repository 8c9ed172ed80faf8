"""The exit statuses that are not the result of a command. `verify`, `conform` and `check` own 1, 3 and 4."""

ERROR_STATUS = 2
# As shells report a signal: 128 plus the number of SIGINT or SIGPIPE.
INTERRUPT_STATUS = 130
BROKEN_PIPE_STATUS = 141
