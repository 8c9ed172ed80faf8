"""One module for each command. `app` registers them."""
