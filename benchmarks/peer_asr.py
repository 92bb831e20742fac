"""The bare script that a team would write: csv, the same cleaning, jiwer. It prints Task 1's score."""

import csv
import io
import re
import sys
import unicodedata
import zipfile
from collections.abc import Iterable
from pathlib import Path

import jiwer

REMARKS = re.compile(r"\[[^\]]+\]|\(\?+\)")
MARKS = re.compile('[,?¿¡!";:]')
STOPS = re.compile(r"(\.\.\.)|\.")


def clean(text: str) -> str:
    text = REMARKS.sub(" ", unicodedata.normalize("NFC", text)).replace(" ... ", " ").replace("#x27;", "'")
    return " ".join(STOPS.sub(lambda stop: stop[1] or " ", MARKS.sub(" ", text)).split())


def read(lines: Iterable[str]) -> dict[str, str]:
    return {name: clean(text) for name, text in list(csv.reader(lines, delimiter="\t"))[1:]}


def main(submission: str, reference: str) -> None:
    seen = []
    with zipfile.ZipFile(submission) as upload:
        for name in upload.namelist():
            predicted = read(io.TextIOWrapper(upload.open(name), "utf-8"))
            with Path(reference, Path(name).name).open(encoding="utf-8") as stream:
                said = read(stream)
            wer = jiwer.wer(list(said.values()), [predicted.get(clip, "") for clip in said])
            seen += [wer] * name.startswith("multilingual-general")
    print(sum(seen) / len(seen))


if __name__ == "__main__":
    main(*sys.argv[1:])
