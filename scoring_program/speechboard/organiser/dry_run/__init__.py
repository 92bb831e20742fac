"""`dry-run`: rehearsing a bundle."""
