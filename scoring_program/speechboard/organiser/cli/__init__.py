"""The `speechboard` command."""
