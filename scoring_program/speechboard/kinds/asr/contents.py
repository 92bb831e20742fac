"""What each file of an upload holds: the languages whose clips it names, and its texts for them."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from operator import not_

from speechboard.core.files.archive import Member
from speechboard.core.files.mentions import Mentions, are_texts_for, joined_files, searchable_text, without_boilerplate
from speechboard.core.packed_texts import PackedTexts
from speechboard.core.parallel import parallel_map, readers_for
from speechboard.core.problems import Findings
from speechboard.core.texts import Reference, Texts
from speechboard.kinds.asr.edition import AsrRules
from speechboard.kinds.asr.nonsense import is_kit_example
from speechboard.kinds.asr.tables import lists_only_clips, read_predictions

_NAME_BREAK = re.compile(r"[._ ()]+")


@dataclass(frozen=True)
class Reading:
    """One file, read as one language's table."""

    member: Member
    code: str
    texts: Texts  # by known clip
    wordless: set[str]  # those of its clips that have no word after cleaning
    findings: Findings  # they count only if the table does

    @property
    def is_faulty(self) -> bool:
        """Tell whether the table would be refused."""
        return bool(self.findings.problems)

    @cached_property
    def has_text(self) -> bool:
        """Tell whether some text isn't blank."""
        return any(map(str.strip, self.texts.values()))

    @cached_property
    def filled(self) -> dict[str, str]:
        """The texts that aren't blank, with single spaces, for comparing two tables."""
        return {name: " ".join(text.split()) for name, text in self.texts.items() if text.strip()}

    @cached_property
    def is_kit_example(self) -> bool:
        """Tell whether it is still the starting kit's example."""
        return not self.is_faulty and is_kit_example(self.code, self.texts)


class Contents:
    """Reads an upload's files against a reference's ids, each at most once for a purpose."""

    def __init__(self, rules: AsrRules, reference: Reference) -> None:
        self._rules = rules
        self._reference = reference
        self._readings: dict[tuple[str, str], Reading] = {}
        self._named: dict[str, Counter[str]] = {}
        self._with_texts: dict[str, list[str]] = {}

    @cached_property
    def _mentions(self) -> Mentions:
        return Mentions(self._reference.subsets_by_key)

    def _text(self, member: Member) -> str:
        return searchable_text(member, self._rules.limits)

    def _parse(self, member: Member, code: str) -> tuple[Texts, set[str], Findings]:
        findings = Findings()
        texts: dict[str, str] = {}
        with findings.gathering():
            texts = read_predictions(member, self._reference.names[code], self._rules.limits, findings)
        if findings.problems:
            return texts, set(), findings
        have_words = self._rules.languages[code].have_words(texts.values())
        return texts, set(compress(texts, map(not_, have_words))), findings

    def read(self, member: Member, code: str) -> Reading:
        """Read a file as a language's table."""
        if (member.name, code) not in self._readings:
            self._readings[member.name, code] = Reading(member, code, *self._parse(member, code))
        return self._readings[member.name, code]

    def read_ahead(self, tables: Sequence[tuple[Member, str]], workers: int) -> None:
        """Read some files as their languages' tables in several processes, if that is faster than one by one."""
        sizes = [member.size for member, _ in tables]
        readers = readers_for(sizes, workers)
        if readers == 1:
            return

        def parse(index: int) -> tuple[Texts, set[str], Findings]:
            texts, wordless, findings = self._parse(*tables[index])
            return PackedTexts(texts), wordless, findings

        answers = parallel_map(parse, range(len(tables)), readers, sizes)
        for (member, code), parsed in zip(tables, answers, strict=True):
            self._readings[member.name, code] = Reading(member, code, *parsed)

    def language_in_name(self, name: str) -> str | None:
        """Find the language whose code is a word of a file's or a folder's name."""
        spellings = (name.partition(".")[0], *_NAME_BREAK.split(name))
        return next(filter(None, map(self._rules.find_code, spellings)), None)

    def _language_in_path(self, member: Member) -> str | None:
        return next(filter(None, map(self.language_in_name, reversed(member.parts))), None)

    def languages_named(self, member: Member) -> Counter[str]:
        """Count the clips of each language that a file names. Where languages share names, its path decides."""
        if member.name not in self._named:
            clips: Counter[str] = Counter()
            keys = self._mentions.named_in(self._text(member))
            own_code = self._language_in_path(member) if keys else None
            if own_code is None or own_code in self._reference.subsets:
                for key in keys:
                    codes = self._reference.subsets_by_key[key]
                    clips.update(code for code in codes if len(codes) == 1 or code == own_code)
            self._named[member.name] = clips
        return self._named[member.name]

    def is_for_other_clips(self, member: Member) -> bool:
        """Tell whether a file is text that names none of the reference's clips."""
        return bool(self._text(member)) and not self.languages_named(member)

    def languages_with_texts(self, member: Member) -> list[str]:
        """List the languages for which a file, in any format, gives at least half of the clips a text of its own."""
        if member.name not in self._with_texts:
            codes = []
            for code, clips in sorted(self.languages_named(member).items()):
                if 2 * clips >= len(self._reference.subsets[code]) and self._has_texts(member, code):
                    codes.append(code)
            self._with_texts[member.name] = codes
        return self._with_texts[member.name]

    def _has_texts(self, member: Member, code: str) -> bool:
        table, clips = self.read(member, code), len(self._reference.subsets[code])
        if not table.is_faulty:
            return not table.is_kit_example and are_texts_for(table.texts.values(), clips)
        content = self._text(member)
        if lists_only_clips(content):
            return False
        texts = without_boilerplate(self._mentions.words_after_names(content))
        own_texts = [text for key, text in texts.items() if code in self._reference.subsets_by_key[key]]
        return are_texts_for(own_texts, clips)

    def why_no_table(self, member: Member, code: str) -> str:
        """Say why a file that is named for a language can't be read as its table. A log gives no reason."""
        problems = self.read(member, code).findings.problems
        if not problems:
            return ""
        if not member.is_text():
            return f"this file is not a text table ({problems[0].cause})"
        if member.base_name.endswith((".json", ".jsonl")):
            return "this file is JSON, and not a table"
        lines = sum(bool(line.strip()) for line in self._text(member).split("\n"))
        if lines == len(self._reference.subsets[code]):
            return "this file has a line for each clip, and can't be read as a table of names and texts"
        return ""

    def folders_of_clip_files(self, members: Sequence[Member]) -> list[Member]:
        """Join the files <clip>.txt of each folder, as Whisper writes them, into one table."""
        if not any(member.base_name.endswith(".txt") for member in members):
            return []
        folders = self._mentions.files_for_items(members, (".txt",))
        return [joined_files(files, "<clip>.txt", self._rules.limits) for files in folders.values()]
