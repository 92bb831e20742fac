"""The recordings as a script gets them: under other names, in a random order, and with other hashes."""

import os
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from speechboard.core.files.names import name_key
from speechboard.core.problems import Problem, SetupError, counted, some
from speechboard.core.progress import Progress
from speechboard.core.tasks import subset_of
from speechboard.core.texts import Reference, Submission
from speechboard.team.explorer.audio import find_recordings

Item = tuple[str, str]  # a subset, and the name of a clip or note in it
_RANDOM = secrets.SystemRandom()
_FILE_TIME = 1_000_000_000  # one for all files; in 2001, since a zip can't hold a time before 1980
_ID3V1_BYTES = 128
_FLAC_FIRST_BLOCK_END = 42
_FLAC_LAST_BLOCK, _FLAC_PADDING = 0x80, 1


@dataclass(frozen=True)
class Disguise:
    """The name under which a script meets each recording."""

    recordings: Mapping[Item, Path]
    aliases: Mapping[Item, str]
    known: Reference  # the ids that the script's output may use

    def write(self, folder: Path, is_flat: bool, progress: Progress) -> None:
        """Copy the recordings, and nothing else, into a new folder. A copy has no link to its original."""
        items = list(self.aliases)
        _RANDOM.shuffle(items)
        with progress("Copying the audio", len(items)) as advance:
            for item in items:
                source = self.recordings[item]
                parent = folder if is_flat else folder / item[0]
                parent.mkdir(parents=True, exist_ok=True)
                copy = parent / (_stem(self.aliases[item]) + source.suffix)
                copy.write_bytes(salted(source.read_bytes()))
                os.utime(copy, (_FILE_TIME, _FILE_TIME))
                advance(1)
        for path in (folder, *folder.rglob("*")):
            path.chmod(0o755 if path.is_dir() else 0o644)

    def undo(self, output: Submission) -> Submission:
        """Give each text the true name of the recording that it was written for."""
        true_names = {(subset, alias): name for (subset, name), alias in self.aliases.items()}
        parts = {}
        for part, texts in output.parts.items():
            subset = subset_of(part)
            renamed = {}
            for alias, text in texts.items():
                if (subset, alias) in true_names:
                    renamed[true_names[subset, alias]] = text
            parts[part] = renamed
        return replace(output, parts=parts)


def needed_recordings(audio: Path, reference: Reference, items: Sequence[Item] | None = None) -> dict[Item, Path]:
    """Find the recording of each of the items, by default all of the reference's, or raise `SetupError`."""
    if items is None:
        items = [(subset, name) for subset, texts in reference.subsets.items() for name in texts]
    found = find_recordings(audio, reference)
    missing = [item for item in items if item not in found or not found[item].is_file()]
    if missing:
        cause = f"it lacks {counted(len(missing), 'recording')}: {some(name for _, name in missing)}"
        fix = "give --audio a folder with all of this split's audio, unpacked"
        raise SetupError(Problem(str(audio), cause, fix, code="missing-audio"))
    empty = [found[item].name for item in items if not found[item].stat().st_size]
    if empty:
        cause = f"it has {counted(len(empty), 'empty recording')}, of 0 bytes: {some(empty)}"
        raise SetupError(Problem(str(audio), cause, "download or unpack the audio again", code="empty-audio"))
    return {item: found[item] for item in items}


def _stem(name: str) -> str:
    """Return an id without its folder, or an audio format's extension."""
    base_name = name.replace("\\", "/").rpartition("/")[2]
    stem = Path(base_name).stem
    return stem if name_key(stem) == name_key(base_name) else base_name


def random_names(recordings: Mapping[Item, Path], reference: Reference) -> Disguise:
    """Give each recording a name that nobody can foresee. No seed decides it."""
    aliases = {}
    subsets: dict[str, dict[str, str]] = {}
    for (subset, name), path in recordings.items():
        alias = f"r{secrets.token_hex(8)}"  # the letter keeps it from being read as a number
        if _stem(name) != name:
            alias += path.suffix
        aliases[subset, name] = alias
        subsets.setdefault(subset, {})[alias] = ""
    return Disguise(recordings, aliases, Reference(reference.name, subsets, reference.manifest))


def swapped_names(recordings: Mapping[Item, Path], reference: Reference) -> Disguise:
    """Give each recording the true name of another one in its language."""
    by_subset: dict[str, list[str]] = {}
    for subset, name in recordings:
        by_subset.setdefault(subset, []).append(name)
    aliases = {}
    for subset, names in by_subset.items():
        _RANDOM.shuffle(names)
        for index, name in enumerate(names):
            aliases[subset, name] = names[index - 1]
    return Disguise(recordings, aliases, reference.ids_only())


def salted(audio: bytes) -> bytes:
    """Add random bytes where a decoder skips them, in WAV, FLAC and MP3. Other formats stay as they are."""
    salt = secrets.token_hex(8 + secrets.randbelow(500)).encode()
    is_wav = audio[:4] == b"RIFF" and audio[8:12] == b"WAVE"
    if is_wav and int.from_bytes(audio[4:8], "little") == len(audio) - 8 and len(audio) % 2 == 0:
        body = audio[8:] + b"JUNK" + len(salt).to_bytes(4, "little") + salt
        return b"RIFF" + len(body).to_bytes(4, "little") + body
    if audio[:4] == b"fLaC" and len(audio) > _FLAC_FIRST_BLOCK_END:
        # The padding follows the first block, and takes over its mark if that was the last.
        padding = bytes([audio[4] & _FLAC_LAST_BLOCK | _FLAC_PADDING]) + len(salt).to_bytes(3, "big") + salt
        return b"fLaC\0" + audio[5:_FLAC_FIRST_BLOCK_END] + padding + audio[_FLAC_FIRST_BLOCK_END:]
    if audio.startswith((b"ID3", b"\xff\xfb", b"\xff\xf3", b"\xff\xe3")):
        has_tag = audio[-_ID3V1_BYTES:].startswith(b"TAG")
        untagged = audio[:-_ID3V1_BYTES] if has_tag else audio
        return untagged + (b"TAG" + salt[:16]).ljust(_ID3V1_BYTES, b"\0")
    return audio
