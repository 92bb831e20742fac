"""`judge` and `domains`: a language model's review of notes."""
