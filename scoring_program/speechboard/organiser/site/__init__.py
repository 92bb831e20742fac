"""What an organiser does on the site: `publish`, `approve` and `fetch`."""
