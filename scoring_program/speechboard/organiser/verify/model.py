"""A handed-in model: its files, which of them may be copies, and what may be missing.

Only headers and first bytes are read, and nothing is run. `model_rules.py` holds the result against a limit.
"""

import glob
import json
import os
import re
import zipfile
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatch, fnmatchcase
from functools import cached_property
from itertools import product
from math import prod
from pathlib import Path, PurePosixPath
from typing import Any

from speechboard.core.files.archive import ARCHIVE_SUFFIXES
from speechboard.core.problems import Problem, SetupError, shorten, some

# The suffix picks a file's format. A large file may hold weights whatever it is called.
PICKLES = (".bin", ".pt", ".pth", ".ckpt", ".pkl", ".pickle", ".joblib", ".nemo")
_OTHER_WEIGHTS = (".safetensors", ".gguf", ".onnx", ".onnx_data", ".h5", ".msgpack", ".npz", ".npy", ".tflite", ".pb")
_LARGEST_SIDE_FILE = 50_000_000  # bytes

# Names that PyTorch and Hugging Face's libraries fix, for what a header doesn't tell.
_SHARD = re.compile(r"(?P<stem>.*)-\d+-of-(?P<total>\d+)(?P<suffix>\.\w+)")
_BUFFER = re.compile(  # stored beside the weights, and not learned
    r"(position_ids|inv_freq|masked_bias|running_mean|running_var|num_batches_tracked|rope_freqs\.weight"
    r"|weight_scale(_inv)?|input_scale|\.SCB|weight_format)\Z"
)
_PACKED = re.compile(r"qweight|qzeros|weight_packed|absmax|quant_state|_blocks\Z|\.W_q\Z")
_PACKING_TYPES = ("U8", "I16", "U16", "I32", "U32", "I64", "U64")
_ADAPTER = re.compile(r"lora|adapter_layer", re.IGNORECASE)
_ADAPTER_FILE = re.compile(r"adapter_model\.\w+|adapter\.[\w-]+\.(safetensors|bin)")
_NO_NETWORK = ("training_args", "optimizer", "scheduler", "rng_state", "scaler", "tokenizer", "vocab", "spk_dict")

# What a file's content gives away.
_POINTER = b"version https://git-lfs"
_ZIP = b"PK\x03\x04"
_WEB_PAGE = re.compile(rb"\s*<(!doctype|html)", re.IGNORECASE)
_NGRAM_MODEL = b"mmap lm "  # KenLM's, which is no speech model
_NETWORK_CONFIG = re.compile(b'"(model_type|architectures)"')

# How far two copies of the same weights can differ.
_SMALLEST_COPY = 1 / 8  # of the bytes: 4-bit weights beside 32-bit ones
_FEWEST_PARAMETERS = 0.6  # of another format's count, which may store tied embeddings twice


@dataclass(frozen=True)
class Tensor:
    """One entry of a header."""

    name: str
    parameters: int  # none for a buffer
    size: int  # in bytes
    shape: tuple[int, ...]
    is_packed: bool = False  # several weights share an element, so there are more than `parameters`

    @property
    def prefix(self) -> str:
        """The first part of its name."""
        return self.name.partition(".")[0]

    @property
    def is_adapter(self) -> bool:
        """Whether the tensor belongs to an adapter."""
        return bool(_ADAPTER.search(self.name))


@dataclass(frozen=True)
class Header:
    """The tensors of one file, or the reason why they can't be listed."""

    tensors: tuple[Tensor, ...] = ()
    damage: str = ""


def _is_buffer(name: str, shape: list[int]) -> bool:
    is_causal_mask = name.endswith("attn.bias") and len(shape) == 4
    return is_causal_mask or (bool(_BUFFER.search(name)) and min(shape, default=1) < 1024)


def _damaged(error: Exception) -> Header:
    return Header(damage=f"is cut short, or has a header that can't be read ({shorten(str(error), 120)})")


def _safetensors_entry(name: str, shape: list[int], dtype: str) -> Tensor:
    bits = re.search(r"\d+", dtype)
    size = prod(shape) * (int(bits[0]) if bits else 8) // 8
    if _is_buffer(name, shape):
        return Tensor(name, 0, size, tuple(shape))
    is_packed = bool(_PACKED.search(name)) or dtype in _PACKING_TYPES
    return Tensor(name, prod(shape), size, tuple(shape), is_packed)


def _read_safetensors(path: Path) -> Header:
    import safetensors

    library: Any = safetensors  # its functions have no type annotations
    try:
        with library.safe_open(path, framework="numpy") as file:
            tensors = []
            for name in file.keys():  # noqa: SIM118 (it is no dict)
                view = file.get_slice(name)
                tensors.append(_safetensors_entry(name, view.get_shape(), view.get_dtype()))
    except safetensors.SafetensorError as error:
        return _damaged(error)
    return Header(tuple(tensors))


def _read_gguf(path: Path) -> Header:
    from gguf import GGUFReader

    class WholeReader(GGUFReader):
        """Stops at the end of the file, where the library would go on for as long as a damaged count says."""

        def _get(self, offset: int, dtype: Any, count: int = 1, override_order: Any = None) -> Any:
            values = super()._get(offset, dtype, count, override_order)
            if len(values) < count:
                raise ValueError("the file ends too soon")
            return values

    try:
        entries = WholeReader(path).tensors  # mapped into memory, and never touched
    except (ValueError, LookupError, OverflowError, RecursionError) as error:
        return _damaged(error)
    tensors = []
    for entry in entries:
        shape = entry.shape.tolist()
        parameters = 0 if _is_buffer(entry.name, shape) else entry.n_elements
        tensors.append(Tensor(entry.name, parameters, entry.n_bytes, tuple(shape)))
    return Header(tuple(tensors))


def tensor_offsets(path: Path) -> dict[str, int]:
    """Return where each tensor's bytes start, in a file whose header `read_header` has found sound."""
    if path.suffix.casefold() == ".gguf":
        from gguf import GGUFReader

        return {entry.name: entry.data_offset for entry in GGUFReader(path).tensors}
    with path.open("rb") as stream:  # the safetensors library doesn't tell them
        length = int.from_bytes(stream.read(8), "little")
        entries = json.loads(stream.read(length))
        entries.pop("__metadata__", None)
        return {name: stream.tell() + entry["data_offsets"][0] for name, entry in entries.items()}


def read_header(path: Path) -> Header | None:
    """List a file's tensors, or return None for a file of another format."""
    reader = {".safetensors": _read_safetensors, ".gguf": _read_gguf}.get(path.suffix.casefold())
    return reader(path) if reader else None


@dataclass(frozen=True)
class ModelFile:
    """One file of a model."""

    root: Path  # the --model that it came with
    path: Path  # as it is named, which for a link in a hub cache is not where it lies
    name: str  # from the root
    size: int
    header: Header | None

    @property
    def tensors(self) -> tuple[Tensor, ...]:
        """The tensors that its header lists."""
        return self.header.tensors if self.header else ()

    @property
    def is_archive(self) -> bool:
        """Whether it is a zip or the like."""
        return self.path.name.casefold().endswith(ARCHIVE_SUFFIXES)

    @property
    def may_hold_weights(self) -> bool:
        """Whether its format or its size is one that weights have."""
        has_weights_suffix = self.path.suffix.casefold() in (*PICKLES, *_OTHER_WEIGHTS)
        return has_weights_suffix or self.is_archive or self.size > _LARGEST_SIDE_FILE


def tensors_of(files: Iterable[ModelFile]) -> list[Tensor]:
    """Return the tensors that the files' headers list."""
    tensors: list[Tensor] = []
    for file in files:
        tensors += file.tensors
    return tensors


def parameters_of(tensors: Iterable[Tensor]) -> int:
    """Return the tensors' total of parameters."""
    return sum(tensor.parameters for tensor in tensors)


@dataclass(frozen=True)
class HandIn:
    """Everything under the --model paths that --exclude leaves."""

    files: list[ModelFile]  # each once, however many links lead to it
    paths: list[Path]  # every name of those files
    broken: list[str]  # names that lead to no ordinary file
    excluded: list[str]


def _walk(root: Path) -> Iterator[tuple[Path, str]]:
    """Yield each file with its name from the root. Git's own copies are no part of a model."""

    def fail(error: OSError) -> None:
        raise error

    if root.is_file():
        yield root, root.name
        return
    seen = {root.resolve()}
    for folder, subfolders, files in os.walk(root, onerror=fail, followlinks=True):
        by_target = {Path(folder, name).resolve(): name for name in subfolders if name != ".git"}
        subfolders[:] = sorted(name for target, name in by_target.items() if target not in seen)
        seen.update(by_target)
        for name in sorted(files):
            path = Path(folder, name)
            yield path, path.relative_to(root).as_posix()


def _matches(name: str, patterns: Sequence[str]) -> bool:
    """Tell whether a pattern fits the file's path, its base name or a folder above it."""
    path = PurePosixPath(name)
    forms = [name, path.name, *map(str, path.parents[:-1])]
    return any(fnmatch(form, str(PurePosixPath(pattern))) for form, pattern in product(forms, patterns))


def find_files(roots: Sequence[Path], exclude: Sequence[str]) -> HandIn:
    """List the files under the roots, and read their headers."""
    named: list[tuple[Path, Path, str]] = []
    # Inner roots first, so that a --model inside another is a model of its own.
    for root in sorted(roots, key=lambda root: -len(root.resolve().parts)):
        if not root.exists():
            raise SetupError(Problem(str(root), "there is no such file or folder", "check the path", code="not-found"))
        # Links first: in a hub cache they have the names, and the blobs have none.
        for path, name in sorted(_walk(root), key=lambda pair: not pair[0].is_symlink()):
            named.append((root, path, name))
    excluded = {path: name for _, path, name in named if _matches(name, exclude)}
    excluded_blobs = {Path(os.path.realpath(path)) for path in excluded}
    files: dict[tuple[int, int], ModelFile] = {}
    paths, broken = [], []
    for root, path, name in named:
        is_excluded_blob = not path.suffix and path.parent.resolve() / path.name in excluded_blobs
        if path in excluded or is_excluded_blob:
            continue
        if not path.is_file():
            broken.append(name)
            continue
        paths.append(path)
        status = path.stat()
        identity = (status.st_dev, status.st_ino)
        if identity not in files:
            files[identity] = ModelFile(root, path, name, status.st_size, read_header(path))
    return HandIn(list(files.values()), paths, broken, list(excluded.values()))


@dataclass(frozen=True)
class Weights:
    """One file of weights, or all shards of one."""

    path: Path  # without the shard numbers
    files: tuple[ModelFile, ...]

    @property
    def root(self) -> Path:
        """The --model that they came with."""
        return self.files[0].root

    @property
    def size(self) -> int:
        """The bytes of all the files."""
        return sum(file.size for file in self.files)

    @cached_property
    def tensors(self) -> list[Tensor]:
        """The tensors that the headers list."""
        return tensors_of(self.files)

    @cached_property
    def parameters(self) -> int:
        """The parameters that the headers show."""
        return parameters_of(self.tensors)

    @cached_property
    def is_counted(self) -> bool:
        """Whether the headers show all the parameters, and so the true shapes."""
        return bool(self.parameters) and not any(tensor.is_packed for tensor in self.tensors)

    @cached_property
    def shapes(self) -> Counter[tuple[int, ...]]:
        """The parameters in the tensors of each shape. Unlike its name, a tensor's shape is the same in a copy."""
        shapes: Counter[tuple[int, ...]] = Counter()
        for tensor in self.tensors:
            shapes[tuple(sorted(tensor.shape))] += tensor.parameters  # GGUF lists the sides in reverse
        return shapes

    @cached_property
    def is_adapter(self) -> bool:
        """Whether they are of no use without a base model."""
        only_adapts = bool(self.tensors) and all(tensor.is_adapter for tensor in self.tensors)
        return only_adapts or bool(_ADAPTER_FILE.fullmatch(self.path.name))

    @cached_property
    def may_be_network(self) -> bool:
        """Whether they are more than a trainer's state, a tokenizer or an n-gram model."""
        return not self.path.name.startswith(_NO_NETWORK) and not _start(self.files[0]).startswith(_NGRAM_MODEL)

    @property
    def pattern(self) -> str:
        """The --exclude that leaves them out."""
        return re.sub(r"-\d+-of-(?=\d+\.\w+\Z)", "-*-of-", glob.escape(self.files[0].name))


def group_weights(files: Sequence[ModelFile]) -> list[Weights]:
    """Gather the files that may hold weights, with shards together."""
    groups: dict[Path, list[ModelFile]] = {}
    for file in files:
        if file.may_hold_weights:
            whole = file.path.with_name(_SHARD.sub(r"\g<stem>\g<suffix>", file.path.name))
            groups.setdefault(whole, []).append(file)
    return [Weights(path, tuple(shards)) for path, shards in groups.items()]


def _may_repeat(copy: Weights, kept: Weights) -> bool:
    """Tell whether a system that loads `kept` may have no need of `copy`."""
    if copy.is_adapter and not kept.is_adapter:
        may_be_merged = copy.root == kept.root and kept.size >= copy.size
        return may_be_merged or any(tensor.is_adapter for tensor in kept.tensors)
    if copy.root != kept.root:
        return False
    if not (copy.is_counted and kept.is_counted):
        return kept.size >= copy.size * _SMALLEST_COPY
    if kept.is_adapter and not copy.is_adapter:
        return False
    shared = copy.shapes & kept.shapes
    if shared.total() > copy.parameters / 2:
        return True
    # Another way of storing weights may also split or join their tensors.
    is_stored_alike = copy.path.suffix == kept.path.suffix and (len(copy.files) > 1) == (len(kept.files) > 1)
    fewer, more = sorted([copy.parameters, kept.parameters])
    return not is_stored_alike and fewer >= more * _FEWEST_PARAMETERS


def possible_copies(weights: Sequence[Weights]) -> list[Weights]:
    """Return the weights that may repeat others. Of two that may repeat each other, the earlier is the original."""
    originals: list[Weights] = []
    for index, each in enumerate(weights):
        if any(_may_repeat(each, earlier) for earlier in weights[:index]):
            continue
        originals = [original for original in originals if not _may_repeat(original, each)]
        originals.append(each)
    return [each for each in weights if each not in originals]


def _indexed_shards(file: ModelFile) -> set[str]:
    try:
        return {str(name) for name in json.loads(file.path.read_bytes())["weight_map"].values()}
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return set()


def _missing_shards(hand_in: HandIn, weights: Sequence[Weights]) -> Iterator[str]:
    present: Counter[tuple[object, str, int]] = Counter()
    for path in hand_in.paths:
        if shard := _SHARD.fullmatch(path.name):
            present[path.parent, shard["stem"] + shard["suffix"], int(shard["total"])] += 1
    for (_, name, total), count in present.items():
        if count < total:
            yield f"{name} has {count} of its {total} shards; ask for the rest"
    for index in hand_in.files:
        if not index.name.endswith(".index.json"):
            continue
        folder = index.path.parent
        listed = _indexed_shards(index)
        lost = listed - {path.name for path in hand_in.paths if path.parent == folder}
        has_other_weights = any(each.path.parent == folder and not each.is_adapter for each in weights)
        is_for_another_format = lost == listed and has_other_weights
        if lost and not is_for_another_format:
            yield f"{index.name} lists shards that are missing: {some(sorted(lost))}; ask for them"


def _start(file: ModelFile) -> bytes:
    with file.path.open("rb") as stream:
        return stream.read(len(_POINTER))


def _damage(file: ModelFile) -> str:
    start = _start(file)
    if start == _POINTER:
        return "is a Git LFS pointer, not the file"
    if file.may_hold_weights and _WEB_PAGE.match(start):
        return "is a web page, as a failed download leaves"
    if file.may_hold_weights and not start:
        return "is empty"
    if file.path.suffix.casefold() in PICKLES and start.startswith(_ZIP) and not zipfile.is_zipfile(file.path):
        return "is cut short"  # PyTorch saves a zip, whose list of contents comes last
    return file.header.damage if file.header else ""


def _may_be_base(base: Weights, adapter: Weights, configured: Collection[Path]) -> bool:
    """A base has the adapter's widths. Where no header shows them, it needs a config or a --model of its own."""
    if base.is_adapter:
        return False
    if not base.is_counted:
        return base.path.parent in configured or base.root != adapter.root
    widths = {max(tensor.shape) for tensor in adapter.tensors if tensor.is_adapter and tensor.shape}
    return not widths or any(widths.intersection(shape) for shape in base.shapes)


def _missing_bases(weights: Sequence[Weights], configured: Collection[Path]) -> Iterator[str]:
    for adapter in weights:
        if not adapter.is_adapter:
            continue
        bases = [each for each in weights if _may_be_base(each, adapter, configured)]
        if sum(base.size for base in bases) < adapter.size:
            yield f"{adapter.files[0].name} is an adapter without its base model; add the base with another --model"


def _folders_without_weights(hand_in: HandIn, weights: Sequence[Weights], configs: Sequence[ModelFile]) -> set[Path]:
    """Return each --model that has a config, and each folder in one with a network's config, if it has no weights."""
    empty = {config.root for config in configs} - {each.root for each in weights}
    for config in configs:
        folder = config.path.parent
        if folder == config.root or not _NETWORK_CONFIG.search(config.path.read_bytes()):
            continue
        names = [path for path in hand_in.paths if path.is_relative_to(folder)]
        if not any(path.samefile(each.files[0].path) for path, each in product(names, weights)):
            empty.add(folder)
    return empty


def _missing_weights(hand_in: HandIn, weights: Sequence[Weights]) -> Iterator[str]:
    networks = [each for each in weights if each.may_be_network]
    configs = [file for file in hand_in.files if file.path.name == "config.json"]
    yield from _missing_bases(networks, {config.path.parent for config in configs})
    for folder in sorted(_folders_without_weights(hand_in, networks, configs)):
        yield f"{folder.name} has a config and no weights; ask for them, or --exclude it if none are loaded"
    if not networks and not configs:
        yield "none of the files looks like weights; ask for them"


def find_gaps(hand_in: HandIn, weights: Sequence[Weights]) -> list[str]:
    """Return each reason why the model may be larger than its files, with what would settle it."""
    gaps = [f"{name} is a broken link, or no ordinary file; ask for the file" for name in hand_in.broken]
    for file in hand_in.files:
        if damage := _damage(file):
            gaps.append(f"{file.name} {damage}; ask for the whole file, or --exclude it if it is never loaded")
    return [*gaps, *_missing_shards(hand_in, weights), *_missing_weights(hand_in, weights)]


@dataclass(frozen=True)
class Prefix:
    """The tensors whose names share their first part."""

    name: str
    parameters: int
    excluded: int  # how many of those --exclude-tensors leaves out


@dataclass(frozen=True)
class Model:
    """What was handed in, with what the organiser leaves out of it."""

    hand_in: HandIn
    weights: list[Weights]
    gaps: list[str]
    exclude: Sequence[str]
    exclude_tensors: Sequence[str]

    def is_excluded(self, tensor: Tensor) -> bool:
        """Tell whether --exclude-tensors leaves the tensor out."""
        return any(fnmatchcase(tensor.name, pattern) for pattern in self.exclude_tensors)

    def counted_tensors(self, files: Iterable[ModelFile]) -> list[Tensor]:
        """Return the files' tensors that count."""
        return [tensor for tensor in tensors_of(files) if not self.is_excluded(tensor)]

    def size(self, files: Sequence[ModelFile]) -> int:
        """Return the files' bytes that count."""
        left_out = sum(tensor.size for tensor in tensors_of(files) if self.is_excluded(tensor))
        return sum(file.size for file in files) - left_out

    def files_without(self, copies: Sequence[Weights]) -> list[ModelFile]:
        """Return all files but those of these weights."""
        paths: set[Path] = set()
        for copy in copies:
            paths.update(file.path for file in copy.files)
        return [file for file in self.hand_in.files if file.path not in paths]

    def prefixes(self) -> list[Prefix]:
        """Return the parameters under each prefix, largest first."""
        totals: Counter[str] = Counter()
        excluded: Counter[str] = Counter()
        for tensor in tensors_of(self.hand_in.files):
            totals[tensor.prefix] += tensor.parameters
            if self.is_excluded(tensor):
                excluded[tensor.prefix] += tensor.parameters
        return [Prefix(name, total, excluded[name]) for name, total in totals.most_common()]


def read_model(roots: Sequence[Path], exclude: Sequence[str], exclude_tensors: Sequence[str]) -> Model:
    """Read the files and headers under the roots."""
    hand_in = find_files(roots, exclude)
    weights = group_weights(hand_in.files)
    model = Model(hand_in, weights, find_gaps(hand_in, weights), exclude, exclude_tensors)
    for pattern in exclude_tensors:
        if not any(fnmatchcase(tensor.name, pattern) for tensor in tensors_of(hand_in.files)):
            known = some(f"'{prefix.name}.*'" for prefix in model.prefixes())
            fix = f"use a pattern such as {known}" if known else "drop it, since no header could be read"
            raise SetupError(Problem("--exclude-tensors", f"{pattern} matches no tensor", fix, code="no-tensor"))
    if exclude_tensors and not model.counted_tensors(hand_in.files):
        fix = "name only those that are never loaded"
        raise SetupError(Problem("--exclude-tensors", "it leaves no tensor", fix, code="no-tensor"))
    return model
