"""The files that a team handed in, and signs that some are missing."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

from speechboard.files.archive import ARCHIVE_SUFFIXES
from speechboard.problems import Problem, SetupError, some

SHARD = re.compile(r"(.*)-\d+-of-(\d+)(\.\w+)")
_PICKLES = (".bin", ".pt", ".pth", ".ckpt", ".pkl", ".pickle", ".joblib", ".nemo")
_OTHER_WEIGHTS = (".safetensors", ".gguf", ".onnx", ".onnx_data", ".h5", ".msgpack", ".npz", ".npy", ".tflite", ".pb")
_NOT_WEIGHTS = re.compile(r"(training_args|optimizer|scheduler|rng_state|scaler|spk_dict)[\w.]*")
_LARGEST_SIDE_FILE = 50_000_000  # tokenizers stay below it
_POINTER = b"version https://git-lfs"


@dataclass(frozen=True)
class ModelFile:
    path: Path  # as it is named, which for a link in a hub cache is not where it lies
    name: str
    size: int

    @property
    def is_pickle(self) -> bool:
        return self.path.suffix.casefold() in _PICKLES

    @property
    def is_archive(self) -> bool:
        return self.path.name.casefold().endswith(ARCHIVE_SUFFIXES) and self.size > _LARGEST_SIDE_FILE

    @property
    def may_hold_weights(self) -> bool:
        if _NOT_WEIGHTS.fullmatch(self.path.name) or ".git" in self.path.parts:
            return False
        by_name = self.path.name.casefold().endswith((*_PICKLES, *_OTHER_WEIGHTS, *ARCHIVE_SUFFIXES))
        return by_name or self.size > _LARGEST_SIDE_FILE


@dataclass(frozen=True)
class HandIn:
    files: list[ModelFile]  # each once, however many links lead to it
    gaps: list[str]


def _walk(root: Path) -> Iterator[Path]:
    def fail(error: OSError) -> None:
        raise error

    if root.is_file():
        yield root
        return
    seen = {root.resolve()}
    for folder, subfolders, files in os.walk(root, onerror=fail, followlinks=True):
        by_target = {Path(folder, name).resolve(): name for name in subfolders}
        subfolders[:] = sorted(name for target, name in by_target.items() if target not in seen)
        seen.update(by_target)
        yield from (Path(folder, name) for name in sorted(files))


def _indexed_shards(file: ModelFile) -> set[str]:
    try:
        return {str(name) for name in json.loads(file.path.read_bytes())["weight_map"].values()}
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return set()


def _gaps(files: list[ModelFile], paths: list[Path]) -> Iterator[str]:
    shards = Counter((path.parent, m[1], m[2], m[3]) for path in paths if (m := SHARD.fullmatch(path.name)))
    for (_, stem, total, suffix), present in shards.items():
        if present < int(total):
            yield f"{stem}{suffix} has {present} of its {int(total)} shards"
    for file in files:
        if file.size < 200 and file.path.read_bytes().startswith(_POINTER):
            yield f"{file.name} is a Git LFS pointer, not the file"
        elif file.name.endswith("safetensors.index.json"):
            beside = {path.name for path in paths if path.parent == file.path.parent}
            lost = sorted(name for name in _indexed_shards(file) if name not in beside)
            if lost:
                yield f"{file.name} lists shards that are missing: {some(lost)}"
    weights = [file for file in files if file.may_hold_weights]
    has_adapter = any(path.name.startswith(("adapter_config", "adapter_model")) for path in paths)
    if has_adapter and all(file.path.name.startswith("adapter_model") for file in weights):
        yield "it is an adapter without its base model; add the base with another --model"


def find_files(roots: Sequence[Path], excluded: Sequence[str]) -> HandIn:
    named: list[tuple[Path, str]] = []
    for root in roots:
        if not root.exists():
            raise SetupError(Problem(str(root), "there is no such file or folder", "check the path"))
        named += [(path, path.relative_to(root).as_posix() if path != root else root.name) for path in _walk(root)]
    left_out = [path for path, name in named if any(fnmatch(name, p) or fnmatch(path.name, p) for p in excluded)]
    left_out_targets = {os.path.realpath(path) for path in left_out}
    files: dict[str, ModelFile] = {}
    gaps = []
    # Links first: in a hub cache they have the names, and the blobs have none.
    for path, name in sorted(named, key=lambda pair: not pair[0].is_symlink()):
        target = os.path.realpath(path)
        if target in left_out_targets:
            continue
        if path.is_file():
            files.setdefault(target, ModelFile(path, name, path.stat().st_size))
        else:
            gaps.append(f"{name} is a broken link, or no ordinary file")
    kept = list(files.values())
    gaps += _gaps(kept, [path for path, _ in named if os.path.realpath(path) not in left_out_targets])
    return HandIn(kept, gaps if any(file.size for file in kept) else [*gaps, "it holds no files"])
