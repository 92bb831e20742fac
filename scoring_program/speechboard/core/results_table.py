"""A table of results that were worked out elsewhere: from an upload's digest to its scores and its page.

The table lies in a task's reference data, and is as public as the rest of it. This file needs only the standard
library, because `unseal` uploads it alone as a scoring program that runs in any image: results_table.py INPUT OUTPUT.
"""

import hashlib
import io
import json
import sys
import zipfile
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import IO

TABLE_FILE = "results.table"  # JSON, under a suffix that no reader of references takes for its own
_WORKER_FILE = "metadata"


@dataclass(frozen=True)
class KnownResult:
    """What a worker publishes for one upload."""

    scores: Mapping[str, float]  # by column
    page: str  # HTML
    refusal: str = ""  # why the upload fails, in which case it has no scores

    def files(self) -> dict[str, bytes]:
        """Return the scoring program's output, by file name."""
        page = {"detailed_results.html": self.page.encode()}
        return page if self.refusal else {"scores.json": json.dumps(self.scores).encode(), **page}


def _hash(stream: IO[bytes]) -> str:
    """Hash a file piece by piece, since a model may not fit in memory."""
    digest = hashlib.sha256()
    with stream:
        for piece in iter(lambda: stream.read(1 << 20), b""):
            digest.update(piece)
    return digest.hexdigest()


def _digest(files: Iterable[tuple[tuple[str, ...], str]]) -> str:
    """Hash names and their files' hashes, apart from what a worker and the ingestion step do to an upload."""
    hashes = set()
    for (top, *below), file_hash in files:
        if top == _WORKER_FILE and not below:
            continue
        # Ingestion puts underscores after a folder of that name, and some workers then add the folder as it was.
        name = (_WORKER_FILE if top.rstrip("_") == _WORKER_FILE else top, *below)
        hashes.add((name, file_hash))
    return hashlib.sha256(json.dumps(sorted(hashes)).encode()).hexdigest()


def folder_digest(folder: Path) -> str:
    """Return the digest of an upload as a worker has unzipped it."""
    paths = [path for path in folder.rglob("*") if path.is_file() and not path.is_symlink()]
    return _digest((path.relative_to(folder).parts, _hash(path.open("rb"))) for path in paths)


def zip_digest(data: bytes) -> str:
    """Return the digest that a zip will have on a worker, where the last of two files with one name stays."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        entries = {}
        for entry in archive.infolist():
            parts = tuple(part for part in entry.orig_filename.split("/") if part not in ("", ".", ".."))
            if parts and not entry.orig_filename.endswith("/"):
                entries[parts] = entry
        return _digest((parts, _hash(archive.open(entry))) for parts, entry in entries.items())


def table_file(results: Mapping[str, KnownResult], otherwise: KnownResult | None = None) -> dict[str, bytes]:
    """Return the table's name and bytes. `results` are by digest, and `otherwise` is for any other upload."""
    rows = {digest: asdict(result) for digest, result in results.items()}
    table = {"format": 1, "results": rows, "otherwise": asdict(otherwise) if otherwise else None}
    return {TABLE_FILE: json.dumps(table, sort_keys=True).encode()}


def look_up(reference: Path, upload: Path) -> KnownResult | None:
    """Return an unzipped upload's result, if the reference folder has a table with one for it."""
    if not (reference / TABLE_FILE).is_file():
        return None
    table = json.loads((reference / TABLE_FILE).read_bytes())
    row = table["results"].get(folder_digest(upload), table["otherwise"])
    return KnownResult(**row) if row else None


def _score_from_table(given: Path, output: Path) -> None:
    result = look_up(given / "ref", given / "res")
    if result is None:
        sys.exit("The table of results has nothing for this upload. Please tell the organisers.")
    for name, data in result.files().items():
        (output / name).write_bytes(data)


if __name__ == "__main__":
    _score_from_table(Path(sys.argv[1]), Path(sys.argv[2]))
