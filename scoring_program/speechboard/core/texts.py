"""References and submissions, once they have been read and checked."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from speechboard.core.files.names import KnownNames, name_key, name_keys
from speechboard.core.files.tables import heading
from speechboard.core.files.text import without_surrogates
from speechboard.core.manifest import Manifest
from speechboard.core.problems import Problem, Refused, SetupError, shorten
from speechboard.core.receipt import Receipt

Texts = Mapping[str, str]  # by the name of a clip or note
SPEAKER = "speaker"  # the column of a reference that says who speaks
CORPUS_SPEAKER = "client_id"  # Common Voice's name for it

Columns = Mapping[str, Texts]  # the values that aren't blank, by heading and item


@dataclass(frozen=True)
class Submission:
    """A team's texts, part by part."""

    parts: Mapping[str, Texts]  # by the name of a `Part`; a missing item has no entry
    coverage: float
    team: str = ""  # as system.json declares it
    system: str = ""
    warnings: tuple[str, ...] = ()
    is_topline: bool = False  # scored for comparison, and never ranked
    forfeits: Mapping[str, str] = field(default_factory=dict)  # why it doesn't enter a task, by task
    is_kit_example: bool = False
    sources: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # the files that were read, by part
    attachments: Mapping[str, str] = field(default_factory=dict)  # what each other file that belongs to it is
    receipt: Receipt = field(default_factory=Receipt)

    @property
    def source_files(self) -> set[str]:
        """The names of the files that hold the texts."""
        return {name for names in self.sources.values() for name in names}

    @property
    def filled_parts(self) -> set[str]:
        """The names of the parts that have some text."""
        return {name for name, texts in self.parts.items() if any(map(str.strip, texts.values()))}


@dataclass(frozen=True)
class Reference:
    """The right answers of one split, and the baseline's."""

    name: str
    subsets: Mapping[str, Texts]  # such as languages; each in a fixed order, whatever the file's was
    manifest: Manifest
    baseline_texts: Mapping[str, Texts] = field(default_factory=dict)  # by subset
    baseline_figures: Mapping[str, Mapping[str, float]] = field(default_factory=dict)  # by metric and subset
    cached: bytes = b""  # the counter's own work on these texts, from an earlier run
    warnings: tuple[str, ...] = ()
    not_chosen: frozenset[str] = frozenset()  # the subsets that it had before `only`
    columns: Mapping[str, Columns] = field(default_factory=dict)  # further ones, by subset
    resamples_clips: bool = False  # even where the speakers are known
    path: Path | None = None  # where it was read from, which is no part of a submission around it

    @cached_property
    def has_text(self) -> bool:
        """False for a reference of ids alone."""
        return any(any(map(str.strip, texts.values())) for texts in self.subsets.values())

    @cached_property
    def names(self) -> dict[str, KnownNames]:
        """The ids of each subset, ready for matching."""
        return {subset: KnownNames(texts) for subset, texts in self.subsets.items()}

    @cached_property
    def subsets_by_key(self) -> dict[str, list[str]]:
        """The subsets that have each id, by its `name_key`."""
        subsets: dict[str, list[str]] = {}
        for subset, texts in self.subsets.items():
            for key in name_keys(texts):
                subsets.setdefault(key, []).append(subset)
        return subsets

    @property
    def size(self) -> int:
        """The number of items."""
        return sum(map(len, self.subsets.values()))

    @property
    def column_names(self) -> list[str]:
        """The further columns that any subset has."""
        return list(dict.fromkeys(column for columns in self.columns.values() for column in columns))

    def with_made_up_speakers(self) -> "Reference":
        """Return the reference with its speakers called s1, s2 and so on. A person has one name in all subsets."""
        made_up: dict[str, str] = {}
        renamed = dict(self.columns)
        for subset, names in self.subsets.items():
            if known := self.columns.get(subset, {}).get(SPEAKER):
                speakers = {}
                for name in filter(known.__contains__, names):
                    speakers[name] = made_up.setdefault(known[name], f"s{len(made_up) + 1}")
                renamed[subset] = {**self.columns[subset], SPEAKER: speakers}
        return replace(self, columns=renamed)

    def anonymous(self) -> "Reference":
        """Return the reference with no further column but made-up speakers, which give the same intervals."""
        kept = {subset: {SPEAKER: own[SPEAKER]} for subset, own in self.columns.items() if own.get(SPEAKER)}
        return replace(self, columns=kept).with_made_up_speakers()

    def speakers_of(self, subset: str) -> list[str]:
        """Return the speaker of each item, for the intervals, or none. Items that name nobody count as one speaker."""
        known = self.columns.get(subset, {}).get(SPEAKER)
        if not known or self.resamples_clips:
            return []
        return [known.get(name, "") for name in self.subsets[subset]]

    def resampled_by(self, unit: str) -> "Reference":
        """Return the reference with intervals over `speakers`, where it names them, or over its `clips` alone."""
        if unit not in ("speakers", "clips"):
            cause = f"there is no unit `{shorten(unit)}`"
            raise SetupError(Problem("resample", cause, "use speakers or clips", code="unknown-value"))
        return replace(self, resamples_clips=unit == "clips")

    def item_keys(self) -> set[tuple[str, str]]:
        """Return each item's subset and id, in a spelling that makes equal ids equal."""
        return {(subset, name_key(name)) for subset, texts in self.subsets.items() for name in texts}

    def ids_only(self) -> "Reference":
        """Return the reference without its texts, or anything that was made from them."""
        subsets = {subset: dict.fromkeys(texts, "") for subset, texts in self.subsets.items()}
        return Reference(self.name, subsets, self.manifest)

    def only(self, subsets: Collection[str]) -> "Reference":
        """Return the reference with just these subsets."""

        def kept(by_subset: Mapping[str, Any]) -> dict[str, Any]:
            return {subset: value for subset, value in by_subset.items() if subset in subsets}

        figures = {metric: kept(by_subset) for metric, by_subset in self.baseline_figures.items()}
        return replace(
            self,
            subsets=kept(self.subsets),
            columns=kept(self.columns),
            baseline_texts=kept(self.baseline_texts),
            baseline_figures=figures,
            not_chosen=self.not_chosen | (self.subsets.keys() - subsets),
        )


@dataclass(frozen=True)
class Admission:
    """How strictly a submission is let in."""

    as_entry: bool = False  # on the platform, where a topline has no place
    is_final: bool = False


def further_columns(columns: Columns) -> dict[str, Texts]:
    """Leave out blank values, and call the column of speakers `speaker`, under whichever heading it came."""
    filled: dict[str, Texts] = {}
    for column, values in columns.items():
        filled[column] = {name: " ".join(value.split()) for name, value in values.items() if value.strip()}
    for wanted in (SPEAKER, CORPUS_SPEAKER):
        for column in filled:
            if heading(column) == heading(wanted):
                speakers = filled.pop(column)
                return {SPEAKER: speakers, **filled}
    return filled


def given_texts(texts: object, place: str) -> dict[str, str]:
    """Check texts by id that came through the Python API. `None` is a blank text."""
    if not isinstance(texts, Mapping):
        fix = "give a dict of texts by id; from a pandas table, dict(zip(table[ids], table[texts]))"
        raise Refused(Problem(place, f"it is a {type(texts).__name__}", fix, code="wrong-type"))
    if {*map(type, texts), *map(type, texts.values())} == {str}:
        with suppress(UnicodeEncodeError):  # of a surrogate
            "".join(texts.values()).encode()
            return dict(texts)
    checked = {}
    for name, text in texts.items():
        if not isinstance(text, str | None):
            cause = f"the text of {shorten(str(name))} is a {type(text).__name__}"
            raise Refused(
                Problem(place, cause, "give each text as one string, or None for one that failed", code="wrong-type")
            )
        checked[str(name)] = without_surrogates(text or "")
    return checked
