"""What a starting kit adds to the core: a team's commands, and the site's client."""
