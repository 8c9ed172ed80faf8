"""Worker processes with limits on time, memory and threads, and measurement inside them."""
