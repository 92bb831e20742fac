"""The competition's pages and logo. A page is Markdown, and a Jinja template."""

import re
import traceback
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

from jinja2 import StrictUndefined, TemplateError, TemplateSyntaxError, UndefinedError, meta
from jinja2.sandbox import SandboxedEnvironment
from markdown_it import MarkdownIt
from markdown_it.token import Token

from speechboard.core.challenge import Challenge, Files
from speechboard.core.edition import Phase
from speechboard.core.files.archive import Limits, file_member
from speechboard.core.files.documents import KeyPath
from speechboard.core.migrations import without_older_sealing
from speechboard.core.pages.grid import Grid, markdown_table, markdown_text
from speechboard.core.problems import Findings, Problem, Refused, nearest, organiser_input
from speechboard.organiser.bundle.bundler import Bundler
from speechboard.organiser.bundle.competition import TERMS
from speechboard.organiser.bundle.stages import Stage
from speechboard.worker import NO_SCORE

# `{#` opens no comment here, since Markdown and LaTeX both have uses for it.
_ENVIRONMENT = SandboxedEnvironment(
    undefined=StrictUndefined, trim_blocks=True, comment_start_string="\0", comment_end_string="\0"
)

_FIX = "to show braces as they are, put {% raw %} and {% endraw %} around them"

_TABLE = '<table class="ui compact collapsing celled unstackable table">'

DEFAULT_TERMS = "pages/terms.md"
DEFAULT_LOGO = "logo.png"
RESULTS = "Results"  # the title of the page that `unseal` adds
_DEFAULT_PAGES = {
    "Overview": "pages/overview.md",
    "Data": "pages/data.md",
    "Submission format": "pages/submission.md",
    "Evaluation": "pages/evaluation.md",
}
_LOGO_NAMES = {b"\x89PNG": "logo.png", b"\xff\xd8\xff": "logo.jpg"}
_SEALING = (
    "<!-- sealed -->\n\n"
    "The phase {names} is sealed. Your upload is checked in full and gets one number, `coverage`: the share of items "
    "that have a word. Every other column shows {no_score} or -{no_score}, which only holds the place of a score. "
    "The order on that leaderboard means nothing until the organisers unseal it after the deadline. "
    "{on_failure}"
    "\n\n<!-- /sealed -->"
)
_NO_REASON = (
    "The phase hides its output, so a failed upload shows no reason: run `python kit.py check` from the starting kit, "
    "which gives the same verdict with the reason."
)
_SERVING = (
    "The phase {name} is scored on the organisers' machine, where its references stay. Your upload waits in the state "
    "Submitting until its turn, and keeps its time. {feedback}A refused upload fails and uses none of your quota. "
    "`python kit.py submit` prints the reason.{prize}"
)
_FEEDBACK = {
    "none": "",
    "scores": "You then get its row on the leaderboard. ",
    "report": "You then get its row on the leaderboard, and a report on its Detailed Results page. ",
}
_SYSTEM_STEPS = """\
    python kit.py try my-system --audio corpus --reference references
    python kit.py submit my-system ADDRESS

`try` runs the folder in that image on development audio, and shows its log and its scores. `check`, `pack` and `submit`
take the same folder. They leave out hidden files such as `.git` and `.env`, and refuse a file with an access token.
Keep your `system.json` beside `run.sh`, and any library that the image lacks in the folder. The whole folder counts as
your model. If the run fails, you learn only the kind of failure, because a log could carry the hidden audio."""
_MARKED_SEALING = re.compile(r"<!-- sealed -->.*?<!-- /sealed -->\s*", re.DOTALL)


def _failed_line(error: TemplateError) -> int | None:
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == "<template>"]
    return frames[-1].lineno if frames else None


def _undefined(template: str, file: str, values: Mapping[str, str], line: int | None) -> Problem:
    unknown = sorted(meta.find_undeclared_variables(_ENVIRONMENT.parse(template)) - values.keys())
    on_that_line = [name for name in unknown if line and name in template.split("\n")[line - 1]]
    name = next(iter(on_that_line or unknown), "?")
    guess = nearest(name, values, cutoff=0.6)
    fix = f"did you mean {guess}?" if guess else f"use one of {', '.join(sorted(values))}; {_FIX}"
    return Problem(file, f"`{name}` is not a known placeholder", fix, line, code="unknown-placeholder")


def filled(template: str, file: str, values: Mapping[str, str]) -> str:
    """Fill in a page, or refuse it by line. The values are Markdown."""
    try:
        page = _ENVIRONMENT.from_string(template).render(values)
    except TemplateSyntaxError as error:
        raise Refused(
            Problem(file, f"it is not a valid template ({error.message})", _FIX, error.lineno, code="invalid-template")
        ) from None
    except UndefinedError as error:
        raise Refused(_undefined(template, file, values, _failed_line(error))) from None
    except TemplateError as error:
        raise Refused(
            Problem(file, f"it can't be filled in ({error})", _FIX, _failed_line(error), code="invalid-template")
        ) from None
    page = re.sub(r"\n{3,}", "\n\n", page).strip()
    if not page:
        raise Refused(
            Problem(file, "it is empty, and the platform refuses an empty page", "fill it in", code="empty-file")
        )
    return f"{page}\n"


def _keep_entity(renderer: Any, tokens: Sequence[Token], index: int, options: Any, environment: Any) -> str:
    """The site reads `$…$` as a formula even inside HTML, so an escaped sign has to stay escaped."""
    token = tokens[index]
    return token.markup if token.info == "entity" else escape(token.content)


def with_styled_tables(page: str) -> str:
    """Rewrite each of a page's Markdown tables as HTML with the site's own table style."""
    parser = MarkdownIt("commonmark").enable("table").disable("text_join")
    parser.add_render_rule("text_special", _keep_entity)
    lines = page.split("\n")
    for token in reversed(parser.parse(page)):
        if token.type == "table_open" and token.level == 0 and token.map:
            start, end = token.map
            table = parser.render("\n".join(lines[start:end]))
            lines[start:end] = [table.replace("<table>", _TABLE, 1)]
    return "\n".join(lines)


@dataclass(frozen=True)
class SitePages:
    """The finished pages, terms and logo."""

    files: Files
    logo: str
    pages: dict[str, str]  # files by title


def without_sealing(page: str) -> str:
    """Return a page without what it says of sealing."""
    return without_older_sealing(_MARKED_SEALING.sub("", page))


def default_file(challenge: Challenge, name: str) -> Path:
    """Return where one of the default pages, or the default logo, lies."""
    return Path(__file__).with_name(name) if name == DEFAULT_LOGO else challenge.folder / "organiser" / name


def default_pages(challenge: Challenge) -> dict[str, str]:
    """Return the kind's own pages, by title."""
    return {title: file for title, file in _DEFAULT_PAGES.items() if default_file(challenge, file).is_file()}


def _phases_table(stages: Sequence[Stage]) -> str:
    rows = []
    for stage in stages:
        phase = stage.phase
        closes = f"{phase.end:%Y-%m-%d %H:%M}" if phase.end else "open"
        uploads = f"{phase.max_submissions:,} ({phase.max_submissions_per_day:,} a day)"
        scores = "in turn" if stage.sealed else "at once"
        if stage.hides_scores:
            scores = "after the deadline"
        rows.append((phase.name, f"{phase.start:%Y-%m-%d %H:%M}", closes, uploads, scores))
    return markdown_table(Grid("", ("Phase", "Opens (UTC)", "Closes (UTC)", "Uploads", "Scores"), rows))


def _prizes_table(challenge: Challenge) -> str:
    if any(task.prize for task in challenge.rankings):
        rows = [(task.column.title, task.prize or "none") for task in challenge.rankings]
        return markdown_table(Grid("", ("Ranking", "Prize"), rows))
    return markdown_table(Grid("", ("Ranking",), [(task.column.title,) for task in challenge.rankings]))


def _limits_in_words(limits: Limits) -> str:
    return (
        f"An upload has at most {limits.unpacked_mb:,} MB unpacked and {limits.entries:,} files. One results file has "
        f"at most {limits.file_mb:,} MB and {limits.lines:,} lines, and one text {limits.text_characters:,} characters."
    )


def system_rules(phases: Iterable[Phase]) -> str:
    """Say how to upload to those of the phases that take systems, or return nothing if none does."""
    paragraphs = []
    for phase in phases:
        if phase.takes_systems:
            limits = phase.system_limits
            paragraphs.append(
                f"In the phase {markdown_text(phase.name)}, you upload your system, and no predictions. The organisers "
                f"run it on the hidden audio in the image `{phase.system_image}`, and its output is your entry. It may "
                f"have {limits.size_mb:,} MB unpacked, and take {limits.seconds:,} seconds for all the audio and "
                f"{limits.memory_mb:,} MB of memory."
            )
    return "\n\n".join([*paragraphs, _SYSTEM_STEPS]) if paragraphs else ""


def _sealing(challenge: Challenge, stages: Sequence[Stage]) -> str:
    """Say how the sealed phases work. `unseal` removes only what is said of hidden scores."""
    paragraphs = []
    if hidden := [stage for stage in stages if stage.hides_scores]:
        names = " and ".join(markdown_text(stage.phase.name) for stage in hidden)
        on_failure = "" if all(stage.is_served for stage in hidden) else _NO_REASON
        paragraphs.append(_SEALING.format(names=names, no_score=NO_SCORE, on_failure=on_failure))
    for stage in stages:
        if stage.is_served:
            phase = stage.phase
            prize = "" if phase == challenge.settings.deciding_phase else " This phase awards no prize."
            name, feedback = markdown_text(phase.name), _FEEDBACK[phase.feedback]
            paragraphs.append(_SERVING.format(name=name, feedback=feedback, prize=prize))
    return "\n\n".join(paragraphs)


def placeholders(bundler: Bundler[Any], title: str, notice: str, stages: Sequence[Stage]) -> dict[str, str]:
    """Return the Markdown for every placeholder."""
    challenge: Challenge = bundler.challenge
    development = next((stage.reference for stage in stages if not stage.phase.sealed), None)
    phases = list(challenge.settings.phases.values())
    return bundler.page_values(development) | {
        "title": markdown_text(title),
        "notice": f"**{markdown_text(notice)}**" if notice else "",
        "phases": _phases_table(stages),
        "prizes": _prizes_table(challenge),
        "limits": _limits_in_words(challenge.settings.limits),
        "sealing": _sealing(challenge, stages),
        "systems": system_rules(stage.phase for stage in stages),
        "home_split": next((phase.split for phase in phases if not phase.sealed), "train"),
    }


def _own_file(challenge: Challenge, key: KeyPath, name: str) -> Path:
    path = challenge.settings.folder / name.replace("\\", "/")
    if not path.is_file():
        raise Refused(
            challenge.settings.document.problem(
                key, f"names {name}, which is not there", "correct the path", code="not-found"
            )
        )
    return path


def _logo(challenge: Challenge) -> tuple[str, bytes]:
    own = challenge.settings.stated.logo
    data = (_own_file(challenge, ("logo",), own) if own else default_file(challenge, DEFAULT_LOGO)).read_bytes()
    for mark, name in _LOGO_NAMES.items():
        if data.startswith(mark):
            return name, data
    raise Refused(
        challenge.settings.document.problem(
            ("logo",), "is not a PNG or JPEG picture", "export it as PNG", code="not-a-picture"
        )
    )


def _page(challenge: Challenge, own_key: KeyPath | None, name: str, values: Mapping[str, str]) -> bytes:
    """`own_key` is where the challenge file names the page. A default page has none."""
    path = _own_file(challenge, own_key, name) if own_key else default_file(challenge, name)
    template = file_member(path, name).text()
    if own_key and challenge.settings.upgrade_page:
        template = challenge.settings.upgrade_page(template, challenge.settings.stated)
    return with_styled_tables(filled(template, name, values)).encode()


def build_site(challenge: Challenge, values: Mapping[str, str]) -> SitePages:
    """Fill in the pages and the terms, and find the logo."""
    settings, findings = challenge.settings.stated, Findings()
    files: Files = {}
    with findings.gathering():
        files[TERMS] = _page(challenge, ("terms",) if settings.terms else None, settings.terms or DEFAULT_TERMS, values)
    pages: dict[str, str] = {}
    for title, name in (settings.pages or default_pages(challenge)).items():
        file = f"pages/{re.sub('[^a-z0-9]+', '-', Path(name).stem.lower())}.md"
        if file == TERMS or file in pages.values():
            file = f"pages/{len(pages) + 1}_{Path(file).name}"
        pages[title] = file
        with findings.gathering():
            files[file] = _page(challenge, ("pages", title) if settings.pages else None, name, values)
    with findings.gathering():
        logo, files[logo] = _logo(challenge)
    with organiser_input():
        findings.refuse_if_any()
    return SitePages(files, logo, pages)
