"""Escaped HTML, Markdown, LaTeX and CSV."""
