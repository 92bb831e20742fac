"""What every kind of challenge has in common, and the one path from files to scores."""
