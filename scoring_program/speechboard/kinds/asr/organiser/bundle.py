"""An ASR challenge's share of a bundle: its files, and its tasks, folders and cleaning in words for the pages."""

import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from msgspec import structs

from speechboard.core.challenge import Files
from speechboard.core.counts import Options, Rate
from speechboard.core.edition import Phase
from speechboard.core.files.archive import under
from speechboard.core.files.documents import Schema
from speechboard.core.files.text import json_bytes
from speechboard.core.manifest import Manifest
from speechboard.core.metrics.cleaning import CleaningSteps, Step
from speechboard.core.metrics.cleaning_keys import StepKeys
from speechboard.core.metrics.own_steps import FileFunction, Replacement, bundled_path
from speechboard.core.pages.grid import Grid, markdown_table, markdown_text, number
from speechboard.core.pipeline import open_evaluator
from speechboard.core.problems import Findings, Problem, SetupError, some
from speechboard.core.tasks import AGGREGATE_IN_WORDS, Aggregate, Gain, Task
from speechboard.core.texts import Reference
from speechboard.kinds.asr.challenge import AsrChallenge
from speechboard.kinds.asr.edition import CER, AsrFile, AsrRules
from speechboard.kinds.asr.organiser import example
from speechboard.kinds.asr.organiser.example import example_declaration
from speechboard.kinds.asr.reference import reference_files
from speechboard.kinds.asr.submission import SIZE_KEY, size_limited_folders
from speechboard.organiser.bundle.bundler import Bundler, Example

_STEPS_OF_2025 = (
    "Remarks in square brackets, `(?)`, `(??)` and a free-standing `...` are removed. `#x27;` becomes an apostrophe. "
    'Each of `, ? ¿ ¡ ! " ; :` becomes a space, and so does a full stop that is not part of `...`.'
)
_STEPS_IN_WORDS = {
    "default": f"Texts are put in Unicode NFC. {_STEPS_OF_2025} Apostrophes, accents and letter case are kept.",
    "lowercase": f"Texts are put in Unicode NFC and lower case. {_STEPS_OF_2025} Apostrophes and accents are kept.",
    "none": "Texts are only split at white space.",
    "unicode": (
        "Texts are put in Unicode NFC, and in lower case by the rules of their language. Full-width letters, ligatures "
        "and other second encodings of a letter become the usual one, and invisible characters are removed. So are "
        "remarks in square brackets, `(?)`, `(??)`, pairs of single quotes, and a sign inside a word such as `·`. "
        "Every form of apostrophe becomes `'`. All other punctuation, of any script, becomes a space, except a hyphen "
        "between two letters. Accents, vowel signs and tone marks are kept."
    ),
    "mozilla-2026": (
        "`~`, remarks in square brackets, `(?)` and `(??)` are removed. Other parentheses go, and their content stays. "
        "`#x27;` becomes an apostrophe. A sentence's first letter is put in lower case, unless the next is a capital. "
        'Each of `, ? ¿ ¡ ! " ; : —` becomes a space, and so does a full stop that is not part of `...`. A '
        "free-standing `...` is removed."
    ),
    "nfc": "Texts are put in Unicode NFC.",
    "nfkc": "Texts are put in Unicode NFKC.",
    "lower": "Texts are put in lower case, by the rules of their language.",
    "drop_marks": "Texts are put in Unicode NFC, and the combining marks that are left are removed.",
    "split_han": "Each Han or kana character becomes a word.",
}


def _score_in_words(task: Task) -> str:
    quantity = task.metric.title
    if task.gain:
        quantity = f"{'relative gain' if task.gain is Gain.RELATIVE else 'gain'} in {quantity}"
    count = len({part.subset for part in task.parts})
    languages = "the one language" if count == 1 else f"the {count} languages"
    wording = AGGREGATE_IN_WORDS[task.aggregate].format(quantity=quantity, items="clips", parts=languages)
    conjunction = " or " if task.aggregate is Aggregate.BEST else " and "
    words = f"{wording} in {conjunction.join(task.folders)}"
    if task.model_mb:
        words += f", with a model under {task.model_mb:,} MB"
    return words if task.ranked else f"{words}. Shown, and not ranked"


def _tasks(challenge: AsrChallenge) -> str:
    rows = []
    for task in challenge.tasks:
        better = "higher" if task.column.higher_is_better else "lower"
        rows.append((task.column.title, task.column.heading, _score_in_words(task), better))
    return markdown_table(Grid("", ("Task", "Column", "Score", "Better"), rows))


def _definitions(challenge: AsrChallenge) -> str:
    tasks, sentences = challenge.tasks, []
    if any(task.metric == CER for task in tasks):
        sentences.append("The character error rate (CER) counts characters in the same way, spaces included.")
    if any(task.gain for task in tasks):
        sentences.append("A gain is the baseline's rate minus yours.")
    if any(task.gain is Gain.RELATIVE for task in tasks):
        sentences.append("A relative gain is that difference over the baseline's rate.")
    if any(task.gain and task.aggregate is Aggregate.BEST for task in tasks):
        sentences.append(
            "Your best gain is picked for you, from the languages with a word in at least half of their clips and a "
            "rate under 1.0. With none, you get a value below any real gain, and are not ranked in that task."
        )
    return " ".join(sentences)


def _folders(challenge: AsrChallenge) -> str:
    rows = []
    for name in challenge.rules.folders:
        titles = [task.column.title for task in challenge.tasks if name in task.folders]
        rows.append((f"{name}/", ", ".join(challenge.rules.all_folders[name].groups), "; ".join(titles)))
    return markdown_table(Grid("", ("Folder", "Languages", "Counts for"), rows))


def _code(text: str) -> str:
    """Show a text as code. Nothing in it is markup, and what can't be seen is made visible."""
    shown = [letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text.replace(" ", "␣")]
    escaped = [letter if letter.isalnum() else f"&#{ord(letter)};" for letter in "".join(shown)]
    return f"<code>{''.join(escaped)}</code>"


def _step_in_words(step: Step) -> str:
    if isinstance(step, str):
        return _STEPS_IN_WORDS[step]
    if isinstance(step, Replacement):
        outcome = {"": "is removed", " ": "becomes a space"}.get(step.text, f"becomes {_code(step.text)}")
        return f"Each match of the regular expression {_code(step.pattern)} {outcome}."
    if isinstance(step, FileFunction):
        file = _code(step.path.name)
        return f"The function {_code(step.name)} of {file} is applied. The starting kit has it under `cleaning/`."
    cause = "a function that was given in Python can't travel in a bundle"
    fix = 'put it in a file, and give the step {"python": "FILE:FUNCTION"}'
    raise SetupError(Problem("normalise", cause, fix, code="unsaved-cleaning"))


def _cleaning_in_words(cleaning: CleaningSteps) -> str:
    sentences = [_step_in_words(step) for step in cleaning.steps]
    if len(sentences) == 1:
        return sentences[0]
    items = [f"{number}. {sentence}" for number, sentence in enumerate(sentences, start=1)]
    return "\n".join(["These steps are taken in order.", "", *items])


def _cleaning(rules: AsrRules) -> str:
    codes: dict[str, list[str]] = {}
    for language in rules.languages.values():
        codes.setdefault(_cleaning_in_words(language.cleaning), []).append(language.code)
    paragraphs = list(codes)
    if len(codes) > 1:
        paragraphs = [f"**{', '.join(own)}:** {words}" for words, own in codes.items()]
    if unspaced := [language.code for language in rules.languages.values() if not language.spaces]:
        paragraphs.append(f"In {', '.join(unspaced)}, white space is then dropped, and every rate counts characters.")
    return "\n\n".join(paragraphs)


def _languages(rules: AsrRules, baselines: Mapping[str, Mapping[str, Rate]]) -> str:
    shown = {metric: rates for metric, rates in baselines.items() if rates}
    header = ["Code", "Language", "Group", *(f"Development baseline {metric.upper()}" for metric in shown)]
    rows = []
    for code, language in rules.languages.items():
        figures = [number(rates[code].value, 3) if code in rates else "" for rates in shown.values()]
        name = language.name if language.spaces else f"{language.name} (rates count characters)"
        rows.append([code, name, language.group, *figures])
    return markdown_table(Grid("", header, rows, numeric=range(3, len(header))))


def page_values(challenge: AsrChallenge, baselines: Mapping[str, Mapping[str, Rate]]) -> dict[str, str]:
    """Return the placeholders of an ASR page. Each group's name stands for its number of languages."""
    rules = challenge.rules
    group_sizes = Counter(language.group for language in rules.languages.values())
    limits = []
    for task in challenge.tasks:
        if task.model_mb:
            title = markdown_text(task.column.title)
            limits.append(f"For {title}, all of the model's files together are under {task.model_mb:,} MB.")
    example_part = challenge.tasks[0].parts[0]
    return {group: str(size) for group, size in group_sizes.items()} | {
        "tasks": _tasks(challenge),
        "definitions": _definitions(challenge),
        "folders": _folders(challenge),
        "cleaning": _cleaning(rules),
        "languages": _languages(rules, baselines),
        "size_limits": " ".join(limits),
        "declaration": json.dumps(example_declaration(challenge)),
        "example_code": example_part.subset,
        "example_table": f"{example_part.name}.tsv",
    }


class AsrBundler(Bundler[AsrChallenge]):
    """Writes tables, and describes the edition."""

    def example(self, phase: Phase) -> Example:
        return example.example(self.challenge, self.example_phases(), phase.split)

    def reference_files(self, reference: Reference, options: Options) -> Files:
        return reference_files(reference)

    def submission_files(self, reference: Reference, filled: bool) -> Files:
        return example.submission_files(self.challenge, reference, filled)

    def check_for_launch(self, reference: Reference, is_live: bool, findings: Findings) -> None:
        if not reference.has_text:
            return
        # A fault shows now, and not on the first upload or after the deadline.
        evaluator = open_evaluator(self.challenge, reference, Options())
        for code in reference.subsets:
            evaluator.counter.fingerprint(code)  # which cleans every reference
        for task in self.challenge.tasks:
            if task not in evaluator.scored_tasks and (lacking := evaluator.lacking_baselines(task)):
                cause = f"needs a baseline {task.metric.title}, and {reference.name} has none for {some(lacking)}"
                fix = f"add a baseline/ folder of predictions for this split, or `{task.metric.key}` in baseline.tsv"
                findings.add(
                    self.challenge.settings.document.problem(
                        ("tasks", task.key, "gain"), cause, fix, code="missing-baseline"
                    )
                )

    def page_values(self, live: Reference | None) -> dict[str, str]:
        baselines = open_evaluator(self.challenge, live, Options()).baselines if live else {}
        return page_values(self.challenge, baselines)

    def kit_files(self, live: dict[str, Reference]) -> Files:
        """Return the live splits' baselines with their ids, and the baseline script's files that aren't Python."""
        files = {"baseline/small-folders.json": json_bytes(list(size_limited_folders(self.challenge.tasks)))}
        for name in ("baseline/run.sh", "baseline/Dockerfile"):
            files[name] = (self.challenge.folder / "organiser" / "kit" / name).read_bytes()
        for split, reference in live.items():
            if reference.baseline_texts or any(reference.baseline_figures.values()):
                without_texts = replace(reference, subsets=reference.ids_only().subsets)
                files |= under(f"baselines/{split}", reference_files(without_texts) | Manifest(split).as_file())
        return files

    def schemas(self) -> dict[str, Schema]:
        """They name the scored folders and their languages, and ask for a size only where a task limits it."""
        schemas, rules = super().schemas(), self.challenge.rules
        tables = schemas["submission.schema.json"]["properties"]["tables"]
        any_folder = tables["additionalProperties"]
        tables |= {"properties": {}, "additionalProperties": False}
        for folder in rules.folders:
            codes = [part.subset for part in self.challenge.parts if part.folder == folder]
            tables["properties"][folder] = any_folder | {"propertyNames": {"enum": codes}}
        system = schemas["system.schema.json"]
        system["description"] = f"An object such as {json.dumps(example.example_declaration(self.challenge))}"
        if limited := size_limited_folders(self.challenge.tasks):
            system["properties"][SIZE_KEY]["propertyNames"] = {"enum": list(limited)}
        else:
            del system["properties"][SIZE_KEY]
        return schemas

    def _bundled_step(self, function: str) -> StepKeys:
        file, _, name = function.rpartition(":")
        path = self.challenge.settings.folder / file
        return StepKeys(python=f"{bundled_path(path, path.read_bytes())}:{name}")

    def public_settings(self) -> AsrFile:
        """A sealed split's published baselines and size stay behind, and Python files get their bundled paths."""
        settings = self.challenge.settings
        live_splits = {phase.split for phase in settings.phases.values() if not phase.sealed}
        languages = {}
        for code, language in settings.stated.languages.items():
            published = {split: rate for split, rate in language.baselines.items() if split in live_splits}
            languages[code] = structs.replace(language, baselines=published, test_clips=None)
        return structs.replace(settings.stated, languages=languages).with_functions(self._bundled_step)
