"""A client for Codabench, with what a team needs of it."""
