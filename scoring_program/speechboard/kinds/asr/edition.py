"""The languages and folders of one edition, the settings that would make its scores meaningless, and its signature."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from speechboard.core.edition import Settings
from speechboard.core.files.archive import Limits
from speechboard.core.files.cache import digest
from speechboard.core.files.documents import Document
from speechboard.core.files.tables import heading
from speechboard.core.metrics.cleaning import words_of
from speechboard.core.metrics.scripts import has_sentence_punctuation, is_written_without_spaces
from speechboard.core.problems import Findings, Problem, nearest, some
from speechboard.core.tasks import Metric, Part, Task
from speechboard.core.texts import Reference

WER = Metric("wer", "WER", higher_is_better=False)
CER = Metric("cer", "CER", higher_is_better=False)
BASELINE = "baseline"


# The rules for the languages of 2025 are official, whatever their references hold.
_OFFICIAL = frozenset(
    "ady aln bas bew bxk cgg el-CY hch kbd kcn koo led lke lth meh mmc pne qxp ruc rwm sco tob top ttj ukv ush".split()  # noqa: SIM905
)
_CLEANINGS_OF_2025 = ("default", "lowercase")


# Signatures that were published for these rules don't mention them, and must stay equal to new ones.
_RULES_OF_2025 = {
    "task1_wer: mean wer in multilingual-general",
    "task2_improvement: best absolute wer in multilingual-general small-model",
    "task3_improvement: best absolute wer in small-model",
    "task4_wer: mean wer in unseen-langs",
    "small_model_wer: mean wer in small-model",
}


@dataclass(frozen=True)
class Language:
    """One language, and how its texts are cleaned."""

    code: str
    name: str
    group: str
    normalise: str
    spaces: bool  # false drops white space, and counts characters
    stated_keys: frozenset[str]  # those that the file gives for this very language
    test_clips: int | None
    baselines: Mapping[str, float]  # the published WER, by split

    def words(self, text: str) -> list[str]:
        """Clean a text, and split it into words."""
        return words_of(text, self.normalise)

    def has_words(self, text: str) -> bool:
        """Tell whether a text has a word after cleaning."""
        # No cleaning removes a first letter, and most texts start with one.
        return text.lstrip()[:1].isalpha() or bool(self.words(text))


@dataclass(frozen=True)
class Folder:
    """A folder of a team's zip."""

    name: str
    groups: tuple[str, ...]
    aliases: tuple[str, ...]
    ignores: tuple[str, ...]  # groups whose tables may lie there unscored
    is_scored: bool  # by some task


@dataclass(frozen=True)
class AsrRules:
    """What the readers need to know of an edition."""

    languages: Mapping[str, Language]  # those that some task scores, in the order of their codes
    all_folders: Mapping[str, Folder]
    normalise: str
    baseline_release: str
    limits: Limits

    @cached_property
    def _codes(self) -> dict[str, str]:
        return {heading(code): code for code in self.languages}

    @cached_property
    def _folder_names(self) -> dict[str, str]:
        names: dict[str, str] = {}
        for folder in self.all_folders.values():
            names |= dict.fromkeys(map(heading, (folder.name, *folder.aliases)), folder.name)
        return names

    @property
    def folders(self) -> list[str]:
        """The folders that some task scores."""
        return [folder.name for folder in self.all_folders.values() if folder.is_scored]

    @property
    def parts(self) -> list[Part]:
        """Each language in each of its folders, in the order that breaks ties."""
        parts = []
        for code, language in self.languages.items():
            parts += [Part(code, folder, language.name) for folder in self.folders_for(code)]
        return parts

    def find_code(self, spelling: str) -> str | None:
        """Return the language that a file's name stands for, if any."""
        return self._codes.get(heading(spelling))

    def find_folder(self, spelling: str) -> str | None:
        """Return the task folder that a folder's name stands for, if any."""
        return self._folder_names.get(heading(spelling))

    def folders_for(self, code: str) -> list[str]:
        """List the folders in which a language counts. The first is its main one."""
        return [name for name in self.folders if self.languages[code].group in self.all_folders[name].groups]

    def may_lie_unscored(self, folder: str, code: str) -> bool:
        """Tell whether a language's table is welcome in a folder where it doesn't count."""
        return self.languages[code].group in self.all_folders[folder].ignores


def _languages(document: Document, default_cleaning: str, findings: Findings) -> dict[str, Language]:
    languages = {}
    spellings = {BASELINE}
    for code, values in sorted(document.value["languages"].items()):
        if heading(code) in spellings:
            cause = "can't be told from another file's name"
            findings.add(
                document.problem(("languages", code), cause, "give it another code", code="ambiguous-language")
            )
        spellings.add(heading(code))
        languages[code] = Language(
            code=code,
            name=values["name"],
            group=values["group"],
            normalise=values.get("normalise", default_cleaning),
            spaces=values.get("spaces", True),
            stated_keys=frozenset(values),
            test_clips=values.get("test_clips"),
            baselines=values.get("baselines", {}),
        )
    return languages


def _folders(document: Document, findings: Findings) -> dict[str, Folder]:
    scored = {folder for task in document.value["tasks"].values() for folder in task["folders"]}
    folders = {}
    owners: dict[str, str] = {}
    for name, values in document.value["folders"].items():
        aliases = tuple(values.get("aliases", ()))
        for spelling in (name, *aliases):
            if owners.setdefault(heading(spelling), name) != name:
                cause = f"can't be told from `{owners[heading(spelling)]}` by the name `{spelling}`"
                findings.add(document.problem(("folders", name), cause, "rename one", code="ambiguous-language"))
        folders[name] = Folder(name, tuple(values["groups"]), aliases, tuple(values.get("ignores", ())), name in scored)
    return folders


def _check_groups(
    document: Document, languages: Mapping[str, Language], folders: Mapping[str, Folder], findings: Findings
) -> None:
    """A misspelt group would leave a language out of its tasks without a word."""
    spoken = list(dict.fromkeys(language.group for language in languages.values()))
    housed = list(dict.fromkeys(group for folder in folders.values() for group in folder.groups))
    for language in languages.values():
        if language.group not in housed:
            fix = f"use one of {some(housed)}, or add it to a folder's `groups`"
            findings.add(
                document.problem(("languages", language.code, "group"), "is in no folder", fix, code="unused-language")
            )
    for folder in folders.values():
        for group in [group for group in folder.groups if group not in spoken]:
            guess = nearest(group, spoken, cutoff=0.75)
            fix = f"did you mean `{guess}`?" if guess else "remove it, with any folder and task that it leaves empty"
            findings.add(
                document.problem(
                    ("folders", folder.name, "groups"),
                    f"has `{group}`, as no language does",
                    fix,
                    code="unused-setting",
                )
            )


def read_rules(settings: Settings) -> AsrRules:
    """Read the keys that the kind `asr` adds to a challenge file."""
    document, findings = settings.document, Findings()
    normalise = document.value.get("normalise", "default")
    languages, folders = _languages(document, normalise, findings), _folders(document, findings)
    _check_groups(document, languages, folders, findings)
    findings.refuse_if_any()
    scored_groups = {group for folder in folders.values() if folder.is_scored for group in folder.groups}
    return AsrRules(
        languages={code: language for code, language in languages.items() if language.group in scored_groups},
        all_folders=folders,
        normalise=normalise,
        baseline_release=document.value.get("baseline_release", ""),
        limits=settings.limits,
    )


def meaningless_settings(document: Document, rules: AsrRules, reference: Reference) -> Iterator[Problem]:
    """Yield a problem, with the key to add, for each language whose script the settings don't suit."""
    for code, clips in reference.subsets.items():
        if code in _OFFICIAL:
            continue
        language, texts = rules.languages[code], list(clips.values())
        if "spaces" not in language.stated_keys and is_written_without_spaces(texts):
            cause = "is written without spaces, so counting its words means nothing"
            fix = "add `spaces: false` to it, or `spaces: true` if its texts are split into words"
            yield document.problem(("languages", code), cause, fix, code="unspaced-script")
        may_keep_punctuation = "normalise" not in language.stated_keys and language.normalise in _CLEANINGS_OF_2025
        if may_keep_punctuation and has_sentence_punctuation(texts):
            cause = f"has sentence punctuation that `normalise: {language.normalise}` leaves on its words"
            fix = f"add `normalise: unicode` to it, or `normalise: {language.normalise}` to count that punctuation"
            yield document.problem(("languages", code), cause, fix, code="uncleaned-punctuation")


def _rule(task: Task) -> str:
    words = [f"{task.column.key}:", task.aggregate, task.gain, task.metric.key, "in", *sorted(task.folders)]
    return " ".join(filter(None, words))


def rule_fields(rules: AsrRules, tasks: Sequence[Task]) -> dict[str, str]:
    """Return the cleanings in use, and a fingerprint of what the columns mean."""
    fields = {"normalise": "+".join(sorted({language.normalise for language in rules.languages.values()}))}
    own_rules = set(map(_rule, tasks))
    if not own_rules <= _RULES_OF_2025:
        groups = {name: rules.all_folders[name].groups for name in rules.folders}
        fields["tasks"] = digest(sorted(own_rules), groups)[:8]
    return fields
