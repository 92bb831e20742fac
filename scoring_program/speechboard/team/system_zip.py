"""A team's system as a zip: which of its folder's files go in, and which must not."""

import io
import os
import re
import stat
import zipfile
from collections.abc import Iterator
from pathlib import Path

from speechboard.core.files.archive import MEGABYTE, WORKER_FILE, Archive, Member
from speechboard.core.problems import Problem, Refused, refuse_all
from speechboard.core.system_upload import open_system

_SECRET_VARIABLES = ("CODABENCH_TOKEN", "HF_TOKEN")
# The forms that Hugging Face, GitHub and PEM give their secrets.
_SECRET = re.compile(rb"\bhf_[A-Za-z]{34}\b|\bgh[pousr]_[A-Za-z0-9]{36}\b|PRIVATE KEY-----\s+[A-Za-z0-9+/]{60}")
_FEWEST_IN_A_SECRET = 10  # different characters; a placeholder repeats one


def _is_left_out(path: Path) -> bool:
    is_hidden = Member((path.name,), 0, bytes).is_clutter
    return is_hidden or path.name == "__pycache__" or (path / "pyvenv.cfg").is_file()


def _walk(folder: Path, above: tuple[Path, ...]) -> Iterator[tuple[Path, bool]]:
    """Yield each file, and each file or folder that is left out, with whether it is kept. Links are followed."""
    for path in sorted(folder.iterdir()):
        real = Path(os.path.realpath(path))
        leads_back = any(parent.is_relative_to(real) for parent in above)
        if _is_left_out(path) or leads_back:
            yield path, False
        elif path.is_dir():
            yield from _walk(path, (*above, real))
        elif path.is_file():
            yield path, True
        else:
            cause = "it is a broken link, or no ordinary file"
            raise Refused(Problem(str(path), cause, "correct it, or remove it", code="not-a-file"))


def open_own_system(source: Path, zip_path: Path | None = None) -> tuple[Archive, list[str]]:
    """List the files of a team's folder or zip, and name those that are left out, such as the zip being written."""
    if not source.is_dir():
        archive = open_system(source)
        return archive, [member.name for member in archive.hidden]
    members, left_out = [], []
    for path, is_kept in _walk(source, (source.resolve(),)):
        name = path.relative_to(source)
        is_the_zip = zip_path is not None and path.resolve() == zip_path.resolve()
        if is_kept and not is_the_zip and name.parts != (WORKER_FILE,):
            members.append(Member(name.parts, path.stat().st_size, path.read_bytes, path=path))
        else:
            left_out.append(name.as_posix())
    return Archive(source.resolve().name, tuple(members)), left_out


def refuse_secrets(files: Archive) -> None:
    """Refuse a system in which a small file holds an access token or a private key."""
    own_secrets = [os.fsencode(os.environ[name]) for name in _SECRET_VARIABLES if len(os.environ.get(name, "")) >= 20]
    problems = []
    for member in files.members:
        data = member.read() if member.size < MEGABYTE else b""
        tokens = [token for token in _SECRET.findall(data) if len(set(token)) >= _FEWEST_IN_A_SECRET]
        if tokens or any(secret in data for secret in own_secrets):
            cause = "it holds an access token or a private key, which would be uploaded"
            problems.append(Problem(member.name, cause, "remove it: a system has no network", code="secret-in-system"))
    refuse_all(problems)


def system_zip(files: Archive) -> bytes:
    """Zip a system, so that the same files always give the same bytes. Weights hardly shrink, so it is done quickly."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as zipped:
        for member in files.members:
            entry = zipfile.ZipInfo(member.name)
            entry.create_system = 3
            entry.external_attr = (stat.S_IFREG | 0o755) << 16
            zipped.writestr(entry, member.read(), zipfile.ZIP_DEFLATED, compresslevel=1)
    return buffer.getvalue()
