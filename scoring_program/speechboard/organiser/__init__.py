"""What only an organiser has: launching a competition, and closing it."""
