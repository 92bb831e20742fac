"""Pure functions from text to counts. Nothing here knows of files, the platform or the terminal."""
