"""`serve`: scoring a hidden test set on the organiser's machine."""
