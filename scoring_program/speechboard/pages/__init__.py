"""Self-contained HTML, and tables as text. Text from users stays text in all of them."""
