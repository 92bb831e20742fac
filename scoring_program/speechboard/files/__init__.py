"""Reading and writing files, the same way for every kind of challenge."""
