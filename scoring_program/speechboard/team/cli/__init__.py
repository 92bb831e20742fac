"""The teams' commands: flags in, tables out."""
