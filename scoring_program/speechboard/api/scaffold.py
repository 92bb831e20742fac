"""`init`: a copy of a challenge, for its organiser to edit."""

from pathlib import Path

from speechboard.challenge.schema import challenge_schema
from speechboard.challenge.settings import CHALLENGE_FILE
from speechboard.codabench.bundle.site import DEFAULT_LOGO, DEFAULT_TERMS, default_file, default_pages
from speechboard.files.archive import file_member
from speechboard.files.output import Output
from speechboard.files.text import json_bytes
from speechboard.kinds.catalogue import ChallengeName, challenge_path, open_challenge
from speechboard.kinds.challenge import Challenge, Files
from speechboard.paths import PathName


def _named_files(challenge: Challenge) -> Files:
    settings, files = challenge.settings, {}
    for name in filter(None, (*settings.pages.values(), settings.logo, settings.terms)):
        if not Path(name).is_absolute() and ".." not in Path(name).parts:
            files[name] = file_member(settings.folder / name).read()
    return files


def _keys_for_default_files(challenge: Challenge) -> str:
    lines = [
        "",
        "# Paths start at this file's folder. Pages are Markdown, and `bundle` fills in each {{ placeholder }}.",
        f"logo: {DEFAULT_LOGO}",
        f"terms: {DEFAULT_TERMS}",
        "pages:",
        *(f"  {title}: {file}" for title, file in default_pages(challenge).items()),
    ]
    return "\n".join(lines) + "\n"


def init(challenge: ChallengeName, folder: PathName, *, force: bool = False) -> list[Path]:
    """Write an editable challenge.yaml and its pages into a folder, and return their paths.

    A file that was edited, or that speechboard didn't write, is replaced only with `force`.
    """
    opened, destination = open_challenge(challenge), Path(folder)
    text = file_member(challenge_path(challenge)).text()
    files = _named_files(opened)
    is_current = opened.settings.written_format > 1  # the default pages and the schema are of the current format
    if is_current and not files:
        text += _keys_for_default_files(opened)
        defaults = [*default_pages(opened).values(), DEFAULT_TERMS, DEFAULT_LOGO]
        files = {file: default_file(opened, file).read_bytes() for file in defaults}
    if is_current:
        files["challenge.schema.json"] = json_bytes(challenge_schema(opened.folder, opened.metrics))
    files = {CHALLENGE_FILE: text.encode(), **files}
    Output(destination, opened.settings.files, force, are_results=False).write(files)
    return [destination / file for file in files]
