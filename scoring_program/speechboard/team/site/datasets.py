"""The zips that the site holds. A dataset's name says what is in it, so that a token is enough to compare it."""

import hashlib
import re
import secrets
from dataclasses import dataclass
from urllib.parse import urljoin

import yaml

from speechboard.core.challenge import Files
from speechboard.core.edition import CHALLENGE_FILE
from speechboard.core.files.archive import NO_LIMITS, Archive, Limits, Member, open_uploaded_file
from speechboard.core.files.documents import yaml_bytes
from speechboard.core.problems import organiser_input
from speechboard.team.site.connection import Site

# The site enforces these settings itself, and no program or kit acts on them.
_SITE_KEYS = ("description", "contact_email", "organisers", "auto_approve", "image")
_SITE_KEYS_OF_A_PHASE = ("start", "end", "max_submissions", "max_submissions_per_day")
_NAME = re.compile(r"\w+ of (?P<phase>.+), (?P<state>sealed|live) \(content (?P<digest>[0-9a-f]{32}), copy \w+\)")


@dataclass(frozen=True)
class Label:
    """What a dataset holds, and for which phase."""

    phase: str  # its key
    is_sealed: bool
    digest: str

    def new_name(self, kind: str, copy: str = "") -> str:
        """Return a name for a dataset. Its end is random, since the site takes a name only once from an account."""
        state = "sealed" if self.is_sealed else "live"
        return f"{kind} of {self.phase}, {state} (content {self.digest}, copy {copy or secrets.token_hex(4)})"


def read_label(name: str) -> Label | None:
    """Read a name that `new_name` gave, or return None for any other."""
    match = _NAME.fullmatch(name)
    return Label(match["phase"], match["state"] == "sealed", match["digest"]) if match else None


def _without_site_keys(challenge_file: bytes) -> bytes:
    values = yaml.safe_load(challenge_file)
    for key in _SITE_KEYS:
        values.pop(key, None)
    for phase in values.get("phases", {}).values():
        for key in _SITE_KEYS_OF_A_PHASE:
            phase.pop(key, None)
    return yaml_bytes(values)


def digest_of(files: Files) -> str:
    """Hash a dataset's files, apart from the settings that only the site acts on, such as dates."""
    digest = hashlib.sha256()
    for name, data in sorted(files.items()):
        content = _without_site_keys(data) if name == CHALLENGE_FILE else data
        digest.update(name.encode() + b"\0" + hashlib.sha256(content).digest())
    return digest.hexdigest()[:32]


def open_zip(data: bytes, name: str, limits: Limits = NO_LIMITS) -> Archive:
    """List the files of a zip that came from the site. `name` stands for it in messages."""
    with organiser_input():
        return open_uploaded_file(Member((name,), len(data), lambda: data), limits)


def open_link(site: Site, url: str, name: str, limits: Limits = NO_LIMITS) -> Archive:
    """Download a zip and list its files."""
    return open_zip(site.download(url), name, limits)


def open_dataset(site: Site, key: str, name: str, limits: Limits = NO_LIMITS) -> Archive | None:
    """Download a dataset by its key, or return None if the site refuses. Later releases need a password for this."""
    answer = site.get_with_cookie(f"/datasets/download/{key}/")
    if answer is None:
        return None
    if not answer.has_redirect_location:
        return open_zip(answer.content, name, limits)
    return open_link(site, urljoin(site.url, answer.headers["Location"]), name, limits)


def files_under(archive: Archive, folder: str = "") -> Files:
    """Return the files in one folder of an archive, by their names inside it. By default, return them all."""
    prefix = f"{folder}/" if folder else ""
    return {each.name.removeprefix(prefix): each.read() for each in archive.members if each.name.startswith(prefix)}
