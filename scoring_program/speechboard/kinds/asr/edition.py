"""An ASR edition: its keys, languages and folders, the settings that would make scores meaningless, its signature."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, ClassVar, Self

from msgspec import Meta, field, structs

from speechboard.core.edition import ChallengeFile, Settings
from speechboard.core.files.archive import Limits
from speechboard.core.files.cache import digest
from speechboard.core.files.documents import Document, Keys
from speechboard.core.files.tables import heading
from speechboard.core.metrics.cleaning import CleaningSteps, clean_each, words_of
from speechboard.core.metrics.cleaning_keys import (
    StatedCleaning,
    StepKeys,
    python_files,
    read_cleaning,
    with_functions_replaced,
)
from speechboard.core.metrics.scripts import has_sentence_punctuation, lacks_word_boundaries
from speechboard.core.problems import Findings, Problem, nearest, some
from speechboard.core.tasks import TASK_LIST, Aggregate, Gain, Metric, Part, Task, TaskKey, TaskKeys
from speechboard.core.texts import Reference

WER = Metric("wer", "WER", higher_is_better=False)
CER = Metric("cer", "CER", higher_is_better=False)
BASELINE = "baseline"


# The rules for the languages of 2025 are official, whatever their references hold.
_OFFICIAL = frozenset(
    "ady aln bas bew bxk cgg el-CY hch kbd kcn koo led lke lth meh mmc pne qxp ruc rwm sco tob top ttj ukv ush".split()  # noqa: SIM905
)
_FOR_LATIN_PUNCTUATION = ("default", "lowercase", "mozilla-2026")


# Signatures that were published for these rules don't mention them, and must stay equal to new ones.
_RULES_OF_2025 = {
    "task1_wer: mean wer in multilingual-general",
    "task2_improvement: best absolute wer in multilingual-general small-model",
    "task3_improvement: best absolute wer in small-model",
    "task4_wer: mean wer in unseen-langs",
    "small_model_wer: mean wer in small-model",
}


_CODE = Meta(
    pattern="^[A-Za-z][A-Za-z0-9]*(-[A-Za-z0-9]+)*$", max_length=20, description="A code of letters, digits and hyphens"
)
_LANGUAGE = Meta(description="A name and a group, such as `{name: Gheg Albanian, group: seen}`")
_LANGUAGES = Meta(
    min_length=1, description="Each language by its code, such as `aln: {name: Gheg Albanian, group: seen}`"
)
_GROUP = Meta(min_length=1, max_length=40, description="The name of a group that a folder lists, such as `seen`")
_BASELINES = Meta(description="The published WER of each split, such as `{dev: 0.548, test: 0.741}`")
_FOLDER_NAME = Meta(
    pattern="^[A-Za-z0-9][A-Za-z0-9_-]*$",
    max_length=60,
    description="A name of letters, digits, hyphens and underscores",
)
_FOLDER = Meta(description="The groups of languages that it holds, such as `{groups: [seen]}`")
_FOLDERS = Meta(min_length=1, description="Each folder of a team's zip, such as `general: {groups: [seen]}`")
_TASK_FOLDERS = Meta(min_length=1, description="A list of the folders that count, such as [general]")
_Alias = Annotated[str, Meta(min_length=1)]
_Wer = Annotated[float, Meta(ge=0, le=3, description="A WER as a fraction with a decimal point, such as 0.741")]


class LanguageKeys(Keys, frozen=True, kw_only=True):
    """A language, as the file gives it."""

    name: Annotated[str, Meta(min_length=1, max_length=80, description="The language's name")]
    group: Annotated[str, _GROUP]
    normalise: StatedCleaning | None = None
    spaces: Annotated[bool, Meta(description="False for a language that is written without spaces")] | None = None
    test_clips: Annotated[int, Meta(ge=1, description="The number of clips in the published test split")] | None = None
    baselines: Annotated[Mapping[str, _Wer], _BASELINES] = field(default_factory=dict)


class FolderKeys(Keys, frozen=True, kw_only=True):
    """A folder of a team's zip, as the file gives it."""

    groups: Annotated[tuple[str, ...], Meta(min_length=1, description="A list of groups, such as [seen]")]
    aliases: Annotated[tuple[_Alias, ...], Meta(description="A list of other names for the folder")] = ()
    ignores: Annotated[tuple[str, ...], Meta(description="A list of groups whose tables may lie there unscored")] = ()


class AsrTaskKeys(TaskKeys, frozen=True, kw_only=True):
    """The keys that the kind `asr` adds to a task."""

    folders: Annotated[tuple[str, ...], _TASK_FOLDERS]
    aggregate: Aggregate = Aggregate.MEAN
    gain: Gain | None = None
    model_mb: Annotated[int, Meta(ge=1, description="The size in MB that the model stays under")] | None = None

    def task(self, key: str, metrics: Sequence[Metric], parts: Sequence[Part]) -> Task:
        own_parts = [part for part in parts if part.folder in self.folders]
        task = super().task(key, metrics, own_parts)
        if self.gain:
            task = replace(task, gain=self.gain, column=replace(task.column, higher_is_better=True))
        folders = tuple(dict.fromkeys(self.folders))
        return replace(task, folders=folders, aggregate=self.aggregate, model_mb=self.model_mb)


class AsrFile(ChallengeFile, frozen=True, kw_only=True):
    """The keys that the kind `asr` adds to a challenge file."""

    verbatim_keys: ClassVar[tuple[str, ...]] = ("replace", "with")

    tasks: Annotated[Mapping[TaskKey, AsrTaskKeys], TASK_LIST]
    normalise: StatedCleaning = "default"
    baseline_release: Annotated[str, Meta(description="The corpus release on which the baselines were measured")] = ""
    languages: Annotated[Mapping[Annotated[str, _CODE], Annotated[LanguageKeys, _LANGUAGE]], _LANGUAGES]
    folders: Annotated[Mapping[Annotated[str, _FOLDER_NAME], Annotated[FolderKeys, _FOLDER]], _FOLDERS]

    def with_flag(self, key: str, value: Any) -> Self:
        """`--normalise` also outranks a language's own cleaning."""
        languages = dict(self.languages)
        for code, language in self.languages.items():
            if key == "normalise" and language.normalise is not None:
                languages[code] = structs.replace(language, normalise=value)
        return structs.replace(super().with_flag(key, value), languages=languages)

    def code_files(self) -> list[str]:
        files = python_files(self.normalise)
        for language in self.languages.values():
            files += python_files(language.normalise)
        return list(dict.fromkeys(files))

    def with_functions(self, replacement: Callable[[str], str | StepKeys]) -> Self:
        """Return the file with each Python step replaced by what `replacement` gives for its FILE:FUNCTION."""
        languages = dict(self.languages)
        for code, language in self.languages.items():
            if language.normalise is not None:
                steps = with_functions_replaced(language.normalise, replacement)
                languages[code] = structs.replace(language, normalise=steps)
        steps = with_functions_replaced(self.normalise, replacement)
        return structs.replace(self, normalise=steps, languages=languages)

    def without_code(self) -> Self:
        return self.with_functions(lambda function: "none")


@dataclass(frozen=True)
class Language:
    """One language, and how its texts are cleaned."""

    code: str
    name: str
    group: str
    cleaning: CleaningSteps
    spaces: bool  # false drops white space, and counts characters
    test_clips: int | None
    baselines: Mapping[str, float]  # the published WER, by split
    stated: LanguageKeys  # what the file gives for this very language

    @property
    def normalise(self) -> str:
        """Its cleaning, as a signature names it."""
        return self.cleaning.label

    def words(self, text: str) -> list[str]:
        """Clean a text, and split it into words."""
        return words_of(text, self.cleaning)

    def has_words(self, text: str) -> bool:
        """Tell whether a text has a word after cleaning."""
        return self.have_words([text])[0]

    def have_words(self, texts: Iterable[str]) -> list[bool]:
        """Tell that for each of many texts, which is faster than asking for each."""
        if self.cleaning.is_fixed:  # most texts need no cleaning to tell
            return [text.lstrip()[:1].isalpha() or bool(self.words(text)) for text in texts]
        return list(map(bool, clean_each(list(texts), self.cleaning)))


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
    cleaning: CleaningSteps  # of the languages that state none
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


def _languages(stated: AsrFile, common: CleaningSteps, document: Document, findings: Findings) -> dict[str, Language]:
    languages = {}
    spellings = {BASELINE}
    for code in sorted(stated.languages):
        if heading(code) in spellings:
            cause, fix = "can't be told from another file's name", "give it another code"
            findings.add(document.problem(("languages", code), cause, fix, code="ambiguous-language"))
        spellings.add(heading(code))
        keys = stated.languages[code]
        cleaning = common
        if keys.normalise is not None:
            with findings.gathering():
                cleaning = read_cleaning(keys.normalise, document, ("languages", code, "normalise"))
        languages[code] = Language(
            code=code,
            name=keys.name,
            group=keys.group,
            cleaning=replace(cleaning, language=code),
            spaces=keys.spaces is not False,
            test_clips=keys.test_clips,
            baselines=keys.baselines,
            stated=keys,
        )
    return languages


def _folders(stated: AsrFile, document: Document, findings: Findings) -> dict[str, Folder]:
    folders = {}
    owners: dict[str, str] = {}
    for name, keys in stated.folders.items():
        for spelling in (name, *keys.aliases):
            if owners.setdefault(heading(spelling), name) != name:
                cause = f"can't be told from `{owners[heading(spelling)]}` by the name `{spelling}`"
                findings.add(document.problem(("folders", name), cause, "rename one", code="ambiguous-language"))
        is_scored = any(name in task.folders for task in stated.tasks.values())
        folders[name] = Folder(name, keys.groups, keys.aliases, keys.ignores, is_scored)
    return folders


def _check_task_folders(stated: AsrFile, document: Document, findings: Findings) -> None:
    for key, task in stated.tasks.items():
        for folder in task.folders:
            if folder not in stated.folders:
                guess = nearest(folder, stated.folders, cutoff=0.6)
                cause = f"names the unknown folder `{folder}`"
                fix = f"did you mean `{guess}`?" if guess else f"use one of {some(stated.folders)}"
                findings.add(document.problem(("tasks", key, "folders"), cause, fix, code="unknown-folder"))


def _check_groups(stated: AsrFile, document: Document, findings: Findings) -> None:
    """A misspelt group would leave a language out of its tasks without a word."""
    spoken = [language.group for language in stated.languages.values()]
    housed: list[str] = []
    for folder in stated.folders.values():
        housed += folder.groups
    for code, language in stated.languages.items():
        if language.group not in housed:
            path = ("languages", code, "group")
            fix = f"use one of {some(dict.fromkeys(housed))}, or add it to a folder's `groups`"
            findings.add(document.problem(path, "is in no folder", fix, code="unused-language"))
    for name, folder in stated.folders.items():
        for group in folder.groups:
            if group in spoken:
                continue
            guess = nearest(group, spoken, cutoff=0.75)
            cause = f"has `{group}`, as no language does"
            fix = f"did you mean `{guess}`?" if guess else "remove it, with any folder and task that it leaves empty"
            findings.add(document.problem(("folders", name, "groups"), cause, fix, code="unused-setting"))


def read_rules(settings: Settings[AsrFile]) -> AsrRules:
    """Check that an edition's languages, folders and tasks fit together, and return its rules."""
    stated, document, findings = settings.stated, settings.document, Findings()
    cleaning = read_cleaning(stated.normalise, document, ("normalise",))
    languages = _languages(stated, cleaning, document, findings)
    folders = _folders(stated, document, findings)
    _check_groups(stated, document, findings)
    _check_task_folders(stated, document, findings)
    findings.refuse_if_any()
    scored_groups: set[str] = set()
    for folder in folders.values():
        if folder.is_scored:
            scored_groups.update(folder.groups)
    return AsrRules(
        languages={code: language for code, language in languages.items() if language.group in scored_groups},
        all_folders=folders,
        cleaning=cleaning,
        baseline_release=stated.baseline_release,
        limits=settings.limits,
    )


def meaningless_settings(document: Document, rules: AsrRules, reference: Reference) -> Iterator[Problem]:
    """Yield a problem, with the key to add, for each language whose script the settings don't suit."""
    for code, clips in reference.subsets.items():
        if code in _OFFICIAL:
            continue
        language, texts = rules.languages[code], list(clips.values())
        if language.stated.spaces is None and lacks_word_boundaries(texts, language.cleaning):
            cause = "is written without spaces, so counting its words means nothing"
            fix = (
                "add `spaces: false` to it, `normalise: [unicode, split_han]` for Chinese or Japanese mixed with "
                "other words, or `spaces: true` if its texts are split into words"
            )
            yield document.problem(("languages", code), cause, fix, code="unspaced-script")
        name = language.cleaning.name
        may_keep_punctuation = language.stated.normalise is None and name in _FOR_LATIN_PUNCTUATION
        if may_keep_punctuation and has_sentence_punctuation(texts):
            cause = f"has sentence punctuation that `normalise: {name}` leaves on its words"
            fix = f"add `normalise: unicode` to it, or `normalise: {name}` to count that punctuation"
            yield document.problem(("languages", code), cause, fix, code="uncleaned-punctuation")


def _rule(task: Task) -> str:
    words = [f"{task.column.key}:", task.aggregate, task.gain, task.metric.key, "in", *sorted(task.folders)]
    return " ".join(filter(None, words))


def rule_fields(rules: AsrRules, tasks: Sequence[Task]) -> dict[str, str]:
    """Return the cleanings in use, and a fingerprint of what the columns mean."""
    cleanings = {language.normalise for language in rules.languages.values()}
    fields = {"normalise": "+".join(sorted(cleanings))}
    own_rules = set(map(_rule, tasks))
    if not own_rules <= _RULES_OF_2025:
        groups = {name: rules.all_folders[name].groups for name in rules.folders}
        fields["tasks"] = digest(sorted(own_rules), groups)[:8]
    return fields
