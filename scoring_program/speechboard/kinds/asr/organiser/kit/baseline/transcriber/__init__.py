"""The baseline: `command` makes a submission, and `rerun` repeats it from a saved system."""
