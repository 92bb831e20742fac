"""`init`: a copy of a challenge, for its organiser to edit."""

from pathlib import Path

from speechboard.core.challenge import Challenge, Files
from speechboard.core.edition import CHALLENGE_FILE, challenge_schema
from speechboard.core.files.archive import file_member
from speechboard.core.files.output import Output
from speechboard.core.files.text import json_bytes
from speechboard.core.paths import PathName
from speechboard.kinds.registry import ChallengeName, challenge_path, open_challenge
from speechboard.organiser.bundle.pages import DEFAULT_LOGO, DEFAULT_TERMS, default_file, default_pages


def _files_beside(challenge: Challenge, names: list[str]) -> Files:
    settings, files = challenge.settings, {}
    for name in names:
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
    files = _files_beside(opened, opened.settings.named_files)
    is_current = opened.settings.upgrade_page is None  # the default pages and the schema are of today's format
    if is_current and not files:
        text += _keys_for_default_files(opened)
        defaults = [*default_pages(opened).values(), DEFAULT_TERMS, DEFAULT_LOGO]
        files = {file: default_file(opened, file).read_bytes() for file in defaults}
    files |= _files_beside(opened, opened.settings.stated.code_files())
    if is_current:
        files["challenge.schema.json"] = json_bytes(challenge_schema(opened.file_model, opened.metrics))
    files = {CHALLENGE_FILE: text.encode(), **files}
    Output(destination, opened.settings.files, force, are_results=False).write(files)
    return [destination / file for file in files]
