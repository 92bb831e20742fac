"""The bundle, the two programs inside it, and its rehearsal."""
