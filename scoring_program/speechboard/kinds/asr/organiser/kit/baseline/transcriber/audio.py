"""Finding clips, reading them, and cutting them to a length that a model takes."""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

AUDIO_SUFFIXES = (".mp3", ".wav", ".flac", ".ogg", ".opus")
LONGEST_PIECE_SECONDS = 30  # all that Whisper hears at once
PAUSE_SEARCH_SECONDS = 8

Audio = NDArray[np.float32]


class UnreadableClip(Exception):
    """A file can't be read as audio."""


def find_audio(root: Path) -> dict[str, Path]:
    """Return the clips at any depth under a folder, by their names without the suffix."""
    paths = []
    for folder, _, files in os.walk(root, followlinks=True):
        paths += [Path(folder, file) for file in files]
    return {path.stem: path for path in sorted(paths) if path.suffix.lower() in AUDIO_SUFFIXES}


def read_audio(path: Path, rate: int) -> Audio:
    """Return a clip as one channel at the given sampling rate."""
    import soundfile
    import soxr

    try:
        channels, own_rate = soundfile.read(path, dtype="float32", always_2d=True)
    except soundfile.SoundFileError as error:
        raise UnreadableClip(error) from None
    audio: Audio = soxr.resample(channels.mean(axis=1), own_rate, rate)
    return audio


def fingerprint(path: Path) -> str:
    """Return a digest by which a clip is known under any name."""
    return hashlib.sha256(path.read_bytes()).hexdigest()


def pieces(audio: Audio, rate: int) -> Iterator[Audio]:
    """Cut at the quietest moment before each limit, so that few words are cut in two."""
    longest, frame = LONGEST_PIECE_SECONDS * rate, rate // 10
    while len(audio) > longest:
        start = longest - PAUSE_SEARCH_SECONDS * rate
        frames = PAUSE_SEARCH_SECONDS * rate // frame
        energy = np.square(audio[start : start + frames * frame]).reshape(frames, frame).sum(axis=1)
        cut = start + int(energy.argmin()) * frame + frame // 2
        yield audio[:cut]
        audio = audio[cut:]
    if len(audio) >= frame:
        yield audio
