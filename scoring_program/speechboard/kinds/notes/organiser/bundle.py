"""A track's share of a bundle."""

from contextlib import nullcontext
from pathlib import Path

from msgspec import structs

from speechboard.core.challenge import Files
from speechboard.core.counts import Options
from speechboard.core.edition import Phase
from speechboard.core.files.documents import Schema
from speechboard.core.pages.grid import Grid, markdown_table, markdown_text, number
from speechboard.core.problems import Findings
from speechboard.core.texts import Reference
from speechboard.kinds.notes.challenge import NotesChallenge
from speechboard.kinds.notes.edition import NO_MODEL, NOTES, OFFICIAL_MODEL, NotesFile
from speechboard.kinds.notes.entities import INSTALL_COMMAND, EntityFinder, find_model, is_installed
from speechboard.kinds.notes.organiser import example
from speechboard.kinds.notes.organiser.worker_files import as_carried, model_package, package_name, rouge_tokenizer
from speechboard.kinds.notes.reference import ENTITY_CACHE, reference_files
from speechboard.organiser.bundle.bundler import Bundler, Example

_TOOLS_ALLOWED = "Tools, agents, retrieval and several models are allowed."
_TOOLS_FORBIDDEN = "One model is called once for each file, with no tools, agents or retrieval."
_MEANINGS = {
    "concept_f1": "F1 of the medical concepts that your note shares with the reference",
    "concept_precision": "The share of your concepts that the reference has",
    "concept_recall": "The share of the reference's concepts that you have",
    "rouge2": "F1 of the shared pairs of words",
    "rouge3": "F1 of the shared triples of words",
    "rougeL": "F1 of the longest shared sequence of words",
    "words": "The length of your note",
}


class NotesBundler(Bundler[NotesChallenge]):
    """Writes notes, and describes the track."""

    kit_libraries = ("rouge-score>=0.1.2",)

    def example(self, phase: Phase) -> Example:
        return example.example(self.challenge.rules, self.example_phases(), phase.split)

    def reference_files(self, reference: Reference, options: Options) -> Files:
        """With the references' entities if the model is at hand, which halves a worker's time."""
        files, model = reference_files(reference), self.challenge.rules.ner_model
        if reference.has_text and model != NO_MODEL and is_installed(model):
            found = find_model(model)
            with as_carried(found) if self.challenge.settings.carries_libraries else nullcontext(found) as on_worker:
                files[ENTITY_CACHE] = EntityFinder(on_worker, options).to_carry(reference.subsets[NOTES].values())
        return files

    def submission_files(self, reference: Reference, filled: bool) -> Files:
        return example.submission_files(self.challenge.rules, reference, filled)

    def check_for_launch(self, reference: Reference, is_live: bool, findings: Findings) -> None:
        model = self.challenge.rules.ner_model
        if model == NO_MODEL or self.challenge.settings.carries_libraries:
            return
        if Path(model).is_dir() or not model.isidentifier():
            find_model(model)
            findings.warn("The bundle names its entity model by a path, so the workers' image must hold it there.")
        elif is_live and not is_installed(model):
            how = f" To spare the workers that time: {INSTALL_COMMAND}" if model == OFFICIAL_MODEL else ""
            findings.warn(f"{model} is not installed here, so each run will find the references' entities anew.{how}")

    def _runs_model(self, has_live_phase: bool) -> bool:
        """A sealed phase only checks an upload, which takes no model."""
        return has_live_phase and self.challenge.rules.ner_model != NO_MODEL

    def wheel_groups(self, has_live_phase: bool) -> list[str]:
        groups = [*super().wheel_groups(has_live_phase), "notes"]
        return [*groups, "entities"] if self._runs_model(has_live_phase) else groups

    def worker_files(self, has_live_phase: bool) -> Files:
        files = rouge_tokenizer()
        if self._runs_model(has_live_phase):
            files |= model_package(find_model(self.challenge.rules.ner_model))
        return files

    def _published(self) -> str:
        tasks, rows = self.challenge.tasks, []
        for result in self.challenge.rules.published:
            name = f"{result.name} (cascade, unranked)" if result.is_topline else result.name
            row = [name]
            for task in tasks:
                row.append(number(result.scores.get(task.metric.key), task.column.decimals))
            rows.append(row)
        header = ("System", *(task.column.heading for task in tasks))
        return markdown_table(Grid("", header, rows, numeric=range(1, len(header)))) if rows else ""

    def _tasks(self) -> str:
        rows = []
        for task in self.challenge.tasks:
            role = "ranked, highest first" if task.ranked else "shown only"
            rows.append((task.column.title, task.column.heading, _MEANINGS[task.metric.key], role))
        return markdown_table(Grid("", ("Score", "Column", "For each note", "Role"), rows))

    def page_values(self, live: Reference | None) -> dict[str, str]:
        rules = self.challenge.rules
        reviewed = max(task.reviewed for task in self.challenge.tasks)
        return {
            "track": markdown_text(rules.track),
            "max_parameters": f"{rules.max_parameters:,}",
            "tools": _TOOLS_ALLOWED if rules.allows_tools else _TOOLS_FORBIDDEN,
            "tasks": self._tasks(),
            "concepts": "yes" if rules.scores_concepts else "",
            "reviewed": str(reviewed or ""),
            "published": self._published(),
            "note_tokens": f"{rules.note_tokens:,}",
            "total_tokens": f"{rules.total_tokens:,}",
            "install_model": INSTALL_COMMAND,
        }

    def schemas(self) -> dict[str, Schema]:
        """They name the track."""
        schemas, track = super().schemas(), self.challenge.rules.track
        schemas["system.schema.json"]["properties"]["track"]["description"] = f'The track\'s name, "{track}"'
        return schemas

    def _model_on_worker(self) -> str:
        """A carried model goes by its own name. An image must hold a model where the organiser's machine does."""
        model = self.challenge.rules.ner_model
        if model in (NO_MODEL, OFFICIAL_MODEL):
            return model
        if self.challenge.settings.carries_libraries and is_installed(model):
            return package_name(find_model(model))
        folder = Path(model).expanduser()
        return str(folder.resolve()) if folder.is_dir() else model

    def public_settings(self) -> NotesFile:
        """It names the entity model as a worker finds it."""
        return structs.replace(self.challenge.settings.stated, ner_model=self._model_on_worker())
