"""What the stand-in site stores, and its worker."""

import atexit
import hashlib
import io
import itertools
import json
import shlex
import shutil
import subprocess
import sys
import uuid
import zipfile
from collections import defaultdict
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

import speechboard
from speechboard import worker

CROWD = tuple(f"team{number:03}" for number in range(1, 121))
ACCOUNTS = ("organiser", "collaborator", "alpha", "beta", "gamma", "alpha2", *CROWD)  # ids count from 1
TASK_PARTS = ("input_data", "ingestion_program", "reference_data", "scoring_program")
_PACKAGE = Path(speechboard.__file__).parent


def token_of(account):
    return hashlib.sha1(account.encode()).hexdigest()


def cookie_of(account):
    return f"sessionid={token_of(account)[::-1]}"


def password_of(account):
    return f"{account}-local-pw"


def timestamp(moment):
    return moment.astimezone(UTC).isoformat().replace("+00:00", "Z")


def read_time(text):
    """Return a date as the API writes it. One without an offset is in UTC."""
    if not text:
        return None
    moment = datetime.fromisoformat(text)
    return timestamp(moment if moment.tzinfo else moment.replace(tzinfo=UTC))


@dataclass
class Dataset:
    id: int
    owner: str
    type: str
    file_name: str
    created: datetime
    storage: dict = field(repr=False)
    name: str = ""
    key: str = field(default_factory=lambda: str(uuid.uuid4()))

    @property
    def path(self):
        return f"/storage/dataset/{self.id}/{self.file_name}"

    @property
    def content(self):
        return self.storage[self.path]

    @content.setter
    def content(self, data):
        self.storage[self.path] = data


@dataclass
class Task:
    id: int
    owner: str
    name: str
    description: str
    parts: dict  # a Dataset or None for each of TASK_PARTS
    key: str = field(default_factory=lambda: str(uuid.uuid4()))


@dataclass
class Phase:
    id: int
    competition: "Competition" = field(repr=False)
    fields: dict
    tasks: list
    files: dict  # starting_kit and public_data

    @property
    def start(self):
        return datetime.fromisoformat(self.fields["start"])

    @property
    def end(self):
        return datetime.fromisoformat(self.fields["end"]) if self.fields["end"] else None

    def status(self, now):
        if now < self.start:
            return "Next"
        return "Previous" if self.end and self.end < now else "Current"


@dataclass
class Competition:
    id: int
    owner: str
    fields: dict
    pages: list
    board: dict
    phases: list = field(default_factory=list)
    participants: list = field(default_factory=list)
    bundle: bytes = field(default=b"", repr=False)  # the zip that it was created from
    collaborators: list = field(default_factory=list)  # account names
    whitelist_emails: list = field(default_factory=list)
    secret_key: str = field(default_factory=lambda: str(uuid.uuid4()))

    def is_organiser(self, account):
        return account == self.owner or account in self.collaborators

    def status_of(self, account):
        return next((each["status"] for each in self.participants if each["username"] == account), None)


@dataclass
class Upload:
    id: int
    phase: Phase = field(repr=False)
    owner: str
    data: Dataset
    created: datetime
    organization: str | None
    status: str = "Submitting"
    scores: list = field(default_factory=list)  # as the API gives them
    on_board: bool = False
    runs: int = 1  # how often it was started: none while the site holds it
    is_deleted: bool = False  # by its team: it stays in the list, without its file
    logs: dict = field(default_factory=dict, repr=False)
    outputs: dict = field(default_factory=dict, repr=False)
    steps_left: list = field(default_factory=lambda: ["Running", "Scoring", "ended", "scored"], repr=False)


def _is_this_code(program):
    """Only the package under test may run in this process."""
    shipped = program / "speechboard"
    for path in shipped.rglob("*.py"):
        ours = _PACKAGE / path.relative_to(shipped)
        if not ours.is_file() or ours.read_bytes() != path.read_bytes():
            return False
    script = program / "score.py"
    return script.is_file() and script.read_bytes() == (_PACKAGE.parent / "score.py").read_bytes()


@lru_cache(maxsize=4)
def _unpacked(program):
    """A program's folder, and whether it is the package under test. Unpacking is most of a run, so it is done once."""
    folder = TemporaryDirectory()
    atexit.register(folder.cleanup)
    if zipfile.is_zipfile(io.BytesIO(program)):
        zipfile.ZipFile(io.BytesIO(program)).extractall(folder.name)
    return Path(folder.name), _is_this_code(Path(folder.name))


def _run_program(app, program):
    folder, is_this_code = _unpacked(program)
    if is_this_code:
        with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
            status = worker.run(folder, app / "input", app / "output")
        return status, out.getvalue(), err.getvalue()
    shutil.copytree(folder, app / "program")
    command = shlex.split(yaml.safe_load((app / "program/metadata.yaml").read_bytes())["command"])
    arguments = [argument.replace("/app/", f"{app}/") for argument in command[1:]]
    done = subprocess.run([sys.executable, *arguments], cwd=app / "program", capture_output=True, text=True)
    return done.returncode, done.stdout, done.stderr


def _score(upload):
    """Run the task's scoring program, keep its logs and outputs, and tell whether it succeeded."""
    parts = upload.phase.tasks[0].parts
    zips = {"input/ref": parts["reference_data"], "input/res": upload.data}
    with TemporaryDirectory() as name:
        app = Path(name)
        for folder in ("output", *zips):
            (app / folder).mkdir(parents=True)
        for folder, dataset in zips.items():
            if dataset and zipfile.is_zipfile(io.BytesIO(dataset.content)):
                zipfile.ZipFile(io.BytesIO(dataset.content)).extractall(app / folder)
        if not (app / "input/res/metadata").exists():
            (app / "input/res/metadata").write_text("exitCode: null\n")
        status, out, err = _run_program(app, parts["scoring_program"].content)
        upload.outputs = {path.name: path.read_bytes() for path in (app / "output").iterdir()}
    upload.logs = {"prediction_stdout": "", "prediction_stderr": "", "scoring_stdout": out, "scoring_stderr": err}
    return status == 0


def _part_of(bundle, name):
    """A zip in a bundle, or a folder of it made into one."""
    if name in bundle.namelist():
        return bundle.read(name)
    members = [member for member in bundle.namelist() if member.startswith(f"{name}/")]
    if not members:
        raise KeyError(f"Cannot find dataset: {name}")
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as part:
        for member in members:
            part.writestr(member.removeprefix(f"{name}/"), bundle.read(member))
    return packed.getvalue()


class State:
    def __init__(self):
        self.now = datetime.now(UTC)
        self.paged, self.page_size, self.worker_is_paused = False, 2, False
        self.downloads_need_cookie, self.board_is_paged, self.scores_are_fixed = False, False, False
        self.competitions, self.tasks, self.uploads, self.creations = {}, {}, {}, {}  # by id
        self.datasets, self.storage = {}, {}  # by key, and by path
        self.display_names, self.organizations = {}, {}
        # Each kind of id has its own range, so that a test notices one that is taken for another.
        starts = itertools.count(100, 100)
        self._ids = defaultdict(lambda: itertools.count(next(starts) + 1), competition=itertools.count(1))

    def use_newer_ways(self):
        self.paged = self.downloads_need_cookie = self.board_is_paged = self.scores_are_fixed = True

    def new_id(self, kind):
        return next(self._ids[kind])

    def _tick(self):
        self.now += timedelta(microseconds=1001)
        return self.now

    def add_dataset(self, owner, kind, file_name, content=None, name=""):
        dataset = Dataset(self.new_id("dataset"), owner, kind, file_name, self._tick(), self.storage, name)
        self.datasets[dataset.key] = dataset
        if content is not None:
            dataset.content = content
        return dataset

    def _datasets_of(self, bundle, owner, values, kinds):
        found = dict.fromkeys(kinds)
        for kind in filter(values.get, kinds):
            name = f"{kind} @ '{self.now:%m-%d-%Y %H:%M}'"
            found[kind] = self.add_dataset(owner, kind, f"{kind}.zip", _part_of(bundle, values[kind]), name)
        return found

    def _phase_fields(self, values):
        return {
            "index": values["index"],
            "start": read_time(values["start"]),
            "end": read_time(values.get("end")),
            "name": values["name"],
            "description": values.get("description"),
            "execution_time_limit": values.get("execution_time_limit", 600),
            "has_max_submissions": True,
            "max_submissions_per_day": values.get("max_submissions_per_day", 5),
            "max_submissions_per_person": values.get("max_submissions", 100),
            "auto_migrate_to_this_phase": False,
            "hide_output": values.get("hide_output", False),
            "hide_prediction_output": values.get("hide_prediction_output", False),
            "hide_score_output": values.get("hide_score_output", False),
            "is_final_phase": False,
        }

    def new_phase(self, competition, values):
        files = dict.fromkeys(("starting_kit", "public_data"))
        return Phase(self.new_id("phase"), competition, self._phase_fields(values), [], files)

    def _board(self, values):
        plain = {"computation": None, "computation_indexes": None, "sorting": "desc", "hidden": False, "precision": 2}
        return {
            "id": self.new_id("board"),
            "primary_index": 0,
            "title": values["title"],
            "key": values["key"],
            "columns": [{"id": self.new_id("column")} | plain | column for column in values["columns"]],
            "hidden": False,
            "submission_rule": values.get("submission_rule", "Add"),
        }

    def unpack_bundle(self, content, owner):
        bundle = zipfile.ZipFile(io.BytesIO(content))
        values = yaml.safe_load(bundle.read("competition.yaml"))
        number = self.new_id("competition")
        logo = f"/storage/logos/{number}/{values['image']}"
        self.storage[logo] = bundle.read(values["image"])
        fields = {
            "title": values["title"],
            "published": False,
            "logo": logo,
            "terms": bundle.read(values["terms"]).decode().strip(),  # the site trims every text
            "registration_auto_approve": values.get("registration_auto_approve", False),
            "description": values.get("description", ""),
            "enable_detailed_results": values.get("enable_detailed_results", False),
            "docker_image": values["docker_image"],
            "contact_email": values.get("contact_email"),
            "reward": values.get("reward"),
            "auto_run_submissions": values.get("auto_run_submissions", True),
            "fact_sheet": None,
            "queue": None,
        }
        pages = []
        for index, page in enumerate(values["pages"]):
            text = bundle.read(page["file"]).decode().strip()
            pages.append({"id": self.new_id("page"), "title": page["title"], "content": text, "index": index})
        competition = Competition(number, owner, fields, pages, self._board(values["leaderboards"][0]))
        competition.bundle = content
        tasks = {}
        for each in values["tasks"]:
            parts = self._datasets_of(bundle, owner, each, TASK_PARTS)
            task = Task(self.new_id("task"), owner, each["name"], each.get("description"), parts)
            tasks[each["index"]] = self.tasks[task.id] = task
        for each in values["phases"]:
            phase = self.new_phase(competition, each)
            phase.files = self._datasets_of(bundle, owner, each, phase.files)
            phase.tasks = [tasks[index] for index in each["tasks"]]
            competition.phases.append(phase)
        self.register(competition, owner)["status"] = "approved"
        self.competitions[number] = competition
        return competition

    def register(self, competition, account):
        for participant in competition.participants:
            if participant["username"] == account:
                return participant
        email = f"{account}@example.invalid"
        is_welcome = competition.fields["registration_auto_approve"] or email in competition.whitelist_emails
        participant = {"id": self.new_id("participant"), "username": account, "is_bot": False, "email": email}
        participant |= {"status": "approved" if is_welcome else "pending", "is_deleted": False}
        competition.participants.append(participant)
        return participant

    def add_upload(self, phase, owner, data, organization=None, is_copy=False):
        upload = Upload(self.new_id("upload"), phase, owner, data, self._tick(), organization)
        upload.runs = int(is_copy or phase.competition.fields["auto_run_submissions"])
        self.uploads[upload.id] = upload
        return upload

    def put_on_board(self, upload):
        for other in self.uploads.values():
            if other.phase is upload.phase and other.owner == upload.owner:
                other.on_board = other is upload

    def _keep_scores(self, upload):
        scores = json.loads(upload.outputs["scores.json"])
        board = upload.phase.competition.board
        for column in board["columns"]:
            if column["key"] in scores:
                score = f"{Decimal(str(scores[column['key']])):.10f}"
                row = {
                    "id": self.new_id("score"),
                    "index": column["index"],
                    "score": score,
                    "column_key": column["key"],
                }
                upload.scores.append(row)
        if board["submission_rule"] == "Force_Last":
            self.put_on_board(upload)

    def advance(self, upload):
        if self.worker_is_paused or not upload.runs or not upload.steps_left:
            return
        step = upload.steps_left.pop(0)
        if step == "ended":
            upload.status = "Finished" if _score(upload) else "Failed"
        elif step != "scored":
            upload.status = step
        elif upload.status == "Finished":
            self._keep_scores(upload)

    def end_runs(self):
        for upload in self.uploads.values():
            for _ in range(len(upload.steps_left)):
                self.advance(upload)
