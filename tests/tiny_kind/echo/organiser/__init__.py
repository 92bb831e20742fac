"""What only an organiser has of this kind."""
