"""`reproduce`: running a winner's system."""
