"""`explore`: every clip or note, and where the points go."""
