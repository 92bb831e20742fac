"""`bundle`: the zip that an organiser uploads."""
