"""The names of what `rank` writes."""

STANDINGS_JSON = "standings.json"
STANDINGS_NAMES = ("standings.csv", STANDINGS_JSON, "standings.md", "standings.tex", "standings.html", "flags.csv")
MATRIX_NAMES = ("languages.csv", "languages.md", "languages.tex")
TABLE_NAMES = (*STANDINGS_NAMES, *MATRIX_NAMES)
TEAMS_FOLDER = "teams"
