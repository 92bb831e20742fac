"""What a starting kit adds to this kind."""
