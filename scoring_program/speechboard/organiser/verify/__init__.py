"""`verify`: a winner's model and rerun."""
