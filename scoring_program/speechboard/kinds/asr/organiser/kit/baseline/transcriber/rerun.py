"""Repeat a saved run on a folder of clips for each language, whatever the clips are called."""

import argparse
import sys
from pathlib import Path

from tqdm import tqdm

from .audio import UnreadableClip, find_audio, fingerprint
from .recogniser import Recogniser
from .system import BASELINE, MODEL, OPTIONS, RunOptions, read_options
from .tables import write_table


def _transcribe(recogniser: Recogniser, clip: Path, options: RunOptions) -> str:
    try:
        return recogniser.transcribe(clip)
    except UnreadableClip as error:
        # A new blank would look like an edited entry, so it stops the run.
        if fingerprint(clip) not in options.unreadable_clips:
            sys.exit(f"{clip} can't be transcribed: {error}")
        return ""


def main() -> None:
    """Write the submission, or exit with a message."""
    parser = argparse.ArgumentParser(prog="sh run.sh", description=__doc__)
    parser.add_argument("audio", type=Path)
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    if not (BASELINE / OPTIONS).exists():
        parser.error("this folder has no model: run this in the folder that `transcribe.py --save-system` writes")
    options = read_options(BASELINE)
    clips = {code: find_audio(arguments.audio / code) for code in options.folders}
    if not any(clips.values()):
        parser.error(f"{arguments.audio} has no folder of clips for any of these languages: {', '.join(clips)}")

    recogniser = Recogniser(str(BASELINE / MODEL), options.forced_language)
    for code, folders in options.folders.items():
        if not clips[code]:
            continue
        recogniser.set_language(code)
        texts = {}
        for clip in tqdm(clips[code].values(), desc=code, unit="clip"):
            texts[clip.name] = _transcribe(recogniser, clip, options)
        for folder in folders:
            write_table(arguments.output / folder / f"{code}.tsv", texts)


if __name__ == "__main__":
    main()
