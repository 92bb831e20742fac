"""`serve --once` on the tests' stand-in site, on loopback. It prints the uploads scored, and its seconds."""

import sys
import time
from importlib import import_module
from itertools import cycle, islice
from pathlib import Path

import pytest

import speechboard

_TESTS = Path(__file__).parent.parent / "tests"
_SERVED_PHASE = (
    ("max_submissions: 20", "max_submissions: 20, feedback: scores"),
    ("normalise: unicode\n", "normalise: unicode\ndeciding_phase: test\n"),
)


def main(folder: Path, clips: int, uploads: int) -> None:
    sys.path.insert(0, str(_TESTS))
    edition, support = import_module("next_edition"), import_module("support")
    patch, said = pytest.MonkeyPatch(), edition.said

    def said_at_size(code: str, split: str) -> list[list[str]]:
        texts: list[list[str]] = said(code, split)
        return list(islice(cycle(texts), clips // len(edition.WORDS))) if split == "test" else texts

    patch.setattr(edition, "said", said_at_size)
    site = import_module("codabench_site").StandIn(patch)
    patch.setattr("speechboard.team.site.connection.pause", lambda seconds: None)  # the stand-in needs no wait
    site.sign_in("organiser")
    file = edition.edition_file(folder / "edition", *_SERVED_PHASE)
    references = {split: support.write(folder / split, edition.reference_files(split)) for split in ("dev", "test")}
    speechboard.bundle(file, reference=references, output=folder / "bundle.zip")
    address = site.create(folder / "bundle.zip")
    site.open_phase(address, "Test")

    def serve() -> None:
        speechboard.serve(file, address, reference={"test": references["test"]}, output=folder / "out", once=True)

    serve()  # from now on the site holds uploads
    sent = []
    for number in range(uploads):
        upload = support.zipped(folder / f"{number}.zip", edition.upload("test", f"system{number}"))
        sent.append(site.submit(address, "Test", "alpha", upload))
    started = time.perf_counter()
    serve()
    seconds = time.perf_counter() - started
    site.close()
    if not all(upload.scores for upload in sent):
        sys.exit("An upload has no scores.")
    print(len(sent), seconds)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
