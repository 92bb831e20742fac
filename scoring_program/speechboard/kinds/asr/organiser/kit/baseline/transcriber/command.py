"""Transcribe a phase's clips with a Hugging Face speech model, and write a submission folder.

Run it again with the same arguments to resume.
"""

import argparse
import json
import sys
from dataclasses import dataclass
from pathlib import Path

from .audio import UnreadableClip, find_audio, fingerprint
from .journal import add_to_journal, journal_path, read_journal
from .recogniser import Recogniser
from .system import BASELINE, RunOptions, save_system
from .tables import clip_names, write_table

SMALL_FOLDERS = BASELINE / "small-folders.json"  # those of the tasks that limit the model's size


@dataclass(frozen=True)
class LanguageClips:
    """A language's share of the phase."""

    code: str
    folders: list[str]
    names: list[str]
    clips: dict[str, Path]  # the audio of those names that were found


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("audio", type=Path, help="a folder with the clips, at any depth")
    parser.add_argument("--model", default="openai/whisper-small", help="a name on Hugging Face, or a folder")
    parser.add_argument("--output", type=Path, default=Path("baseline-submission"), help="the submission's folder")
    parser.add_argument(
        "--templates",
        type=Path,
        default=BASELINE.parent / "templates",
        metavar="DIR",
        help="the task folders of blank tables that name the clips to transcribe; by default the kit's own",
    )
    parser.add_argument(
        "--language",
        help="a language to force on every clip; by default Whisper guesses, and MMS takes each language's adapter",
    )
    parser.add_argument(
        "--small", action="store_true", help="the model is small: also fill the folders that have a limit"
    )
    parser.add_argument("--save-system", type=Path, metavar="DIR", help="also write the folder that a winner hands in")
    return parser


def _languages(templates: Path, audio: dict[str, Path], is_small: bool) -> list[LanguageClips]:
    left_out = []
    if SMALL_FOLDERS.exists() and not is_small:
        left_out = json.loads(SMALL_FOLDERS.read_bytes())
    by_code: dict[str, list[Path]] = {}
    for template in sorted(templates.glob("*/*.tsv")):
        if template.parent.name not in left_out:
            by_code.setdefault(template.stem, []).append(template)
    languages = []
    for code, tables in by_code.items():
        names = clip_names(tables[0])
        clips = {name: audio[Path(name).stem] for name in names if Path(name).stem in audio}
        languages.append(LanguageClips(code, [table.parent.name for table in tables], names, clips))
    return languages


def _known_languages(recogniser: Recogniser, languages: list[LanguageClips]) -> list[LanguageClips]:
    unknown = [language.code for language in languages if not recogniser.knows(language.code)]
    if unknown and recogniser.forced_language:
        examples = ", ".join(recogniser.adapters[:5])
        sys.exit(f"{recogniser.model} has no adapter for {recogniser.forced_language}. It has such as {examples}.")
    if unknown:
        print(
            f"{recogniser.model} has no adapter for {', '.join(unknown)}, so this run writes no table for them. "
            "Train one, or force another language's adapter with --language.",
            file=sys.stderr,
        )
    return [language for language in languages if language.code not in unknown]


def _transcribe(recogniser: Recogniser, language: LanguageClips, output: Path) -> dict[str, str]:
    from tqdm import tqdm

    adapter = recogniser.adapter_for(language.code)
    journal = journal_path(output, recogniser.model, recogniser.forced_language, adapter)
    texts = {name: text for name, text in read_journal(journal).items() if name in language.clips}
    if texts:
        print(f"{language.code}: {len(texts)} of {len(language.clips)} clips were done before.", file=sys.stderr)
    waiting = [name for name in language.clips if name not in texts]
    if not waiting:
        return texts
    if adapter:
        print(f"{language.code}: using the adapter `{adapter}`.", file=sys.stderr)
    recogniser.set_language(language.code)
    for name in tqdm(waiting, desc=language.code, unit="clip"):
        try:
            texts[name] = recogniser.transcribe(language.clips[name])
        except UnreadableClip as error:
            tqdm.write(f"{name} stays blank: {error}", file=sys.stderr)
            continue
        add_to_journal(journal, name, texts[name])
    return texts


def _run(arguments: argparse.Namespace, languages: list[LanguageClips]) -> int:
    """Write the submission and, if asked, the system. Return how many clips are transcribed."""
    recogniser = Recogniser(arguments.model, arguments.language)
    folders = {}
    unreadable = []
    transcribed = 0
    for language in _known_languages(recogniser, languages):
        texts = _transcribe(recogniser, language, arguments.output)
        if not texts:
            continue
        rows = {name: texts.get(name, "") for name in language.names}
        for folder in language.folders:
            write_table(arguments.output / folder / f"{language.code}.tsv", rows)
        folders[language.code] = language.folders
        unreadable += [clip for name, clip in language.clips.items() if name not in texts]
        transcribed += len(texts)
    if not transcribed:
        sys.exit("No clip could be transcribed.")
    if arguments.save_system:
        options = RunOptions(arguments.language, folders, [fingerprint(clip) for clip in unreadable])
        save_system(arguments.save_system, recogniser, options)
        print(f"The system to hand in is in {arguments.save_system}.")
    return transcribed


def main() -> None:
    """Run the command, or exit with a message."""
    parser = _parser()
    arguments = parser.parse_args()
    if arguments.save_system and arguments.save_system.exists():
        parser.error(f"{arguments.save_system} exists: give --save-system a new folder")
    if arguments.save_system and arguments.save_system.resolve().is_relative_to(arguments.output.resolve()):
        parser.error("the system is no part of the upload: give --save-system a folder outside --output")
    languages = _languages(arguments.templates, find_audio(arguments.audio), arguments.small)
    if not languages:
        parser.error(
            f"{arguments.templates} has no templates: run this from a starting kit, or give --templates or --small"
        )
    with_audio = [language for language in languages if language.clips]
    if not with_audio:
        parser.error(f"{arguments.audio} has none of this phase's clips, such as {languages[0].names[0]}")
    try:
        transcribed = _run(arguments, with_audio)
    except OSError as error:
        sys.exit(str(error))
    wanted = sum(len(language.names) for language in languages)
    print(f"{transcribed} of the phase's {wanted} clips are transcribed. Next: python kit.py pack {arguments.output}")
