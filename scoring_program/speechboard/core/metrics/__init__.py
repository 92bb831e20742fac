"""Pure functions from texts to counts, and from counts to intervals."""
