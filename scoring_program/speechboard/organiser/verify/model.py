"""A handed-in model, measured against a limit. No weight is read, and nothing in it is run."""

import glob
import json
import os
import re
import shlex
import zipfile
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatch, fnmatchcase
from functools import cached_property
from itertools import chain, product
from math import prod
from pathlib import Path, PurePosixPath
from typing import Any

from speechboard.core.files.archive import ARCHIVE_SUFFIXES
from speechboard.core.problems import Problem, SetupError, counted, shorten, some
from speechboard.organiser.verify.model_rules import ModelRule, ParameterRule, SizeRule
from speechboard.organiser.verify.verdict import Check

# Stored beside the weights, and not learned.
_BUFFER = re.compile(
    r"(position_ids|inv_freq|masked_bias|running_mean|running_var|num_batches_tracked|rope_freqs\.weight"
    r"|weight_scale(_inv)?|input_scale|\.SCB|weight_format)\Z"
)
_PACKED = re.compile(r"qweight|qzeros|weight_packed|absmax|quant_state|_blocks\Z|\.W_q\Z")
_PACKING_TYPES = ("U8", "I16", "U16", "I32", "U32", "I64", "U64")
_ADAPTER = re.compile(r"lora|adapter_layer", re.IGNORECASE)  # as PEFT and MMS name them


SHARD = re.compile(r"(?P<stem>.*)-\d+-of-(?P<total>\d+)(?P<suffix>\.\w+)")
PICKLES = (".bin", ".pt", ".pth", ".ckpt", ".pkl", ".pickle", ".joblib", ".nemo")
_OTHER_WEIGHTS = (".safetensors", ".gguf", ".onnx", ".onnx_data", ".h5", ".msgpack", ".npz", ".npy", ".tflite", ".pb")
_TRAINING_STATE = re.compile(r"(training_args|optimizer|scheduler|rng_state|scaler)[\w.]*")
_TOKENIZER_OR_VOICES = re.compile(r"(tokenizer|vocab|spk_dict)[\w.]*")
_LARGEST_SIDE_FILE = 50_000_000  # bytes


_ADAPTER_FILE = re.compile(r"adapter_model\.\w+|adapter\.[\w-]+\.(safetensors|bin)")  # PEFT's and MMS's
_SMALLEST_COPY = 1 / 8  # of the bytes: 4-bit weights beside 32-bit ones
_FEWEST_PARAMETERS = 0.6  # of another format's count, which may store tied embeddings twice


_POINTER = b"version https://git-lfs"
_ZIP = b"PK\x03\x04"
_WEB_PAGE = re.compile(rb"\s*<(!doctype|html)", re.IGNORECASE)
_NGRAM_MODEL = b"mmap lm "  # KenLM's, which is no speech model
_MAIN_MODEL = re.compile("model|encoder|decoder")
_NETWORK_CONFIG = re.compile(b'"(model_type|architectures)"')

_ROUNDING = 0.05  # a model of 3.09 billion parameters is called 3B
_MOST_PARAMETERS_PER_BYTE = 2  # 4-bit weights
_SPEECH_OUTPUT = ("talker", "code2wav", "token2wav")  # the parts of Qwen's omni models that text doesn't need
_SHOWN_DOUBTS = 5


@dataclass(frozen=True)
class Tensor:
    """One entry of a header."""

    name: str
    parameters: int  # none for a buffer
    size: int  # in bytes
    shape: tuple[int, ...]
    is_packed: bool = False  # several weights share an element, so there are more than `parameters`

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
            views = {name: file.get_slice(name) for name in file.keys()}  # noqa: SIM118 (it is no dict)
            tensors = [_safetensors_entry(name, view.get_shape(), view.get_dtype()) for name, view in views.items()]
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
    def is_training_state(self) -> bool:
        """Whether a trainer saved it only in order to resume."""
        return bool(_TRAINING_STATE.fullmatch(self.path.name))

    @property
    def may_hold_weights(self) -> bool:
        """Whether its header, name or size suggests weights."""
        if self.tensors and not self.is_training_state:
            return True
        if self.is_training_state or _TOKENIZER_OR_VOICES.fullmatch(self.path.name):
            return False
        has_weights_suffix = self.path.suffix.casefold() in (*PICKLES, *_OTHER_WEIGHTS)
        return has_weights_suffix or self.is_archive or self.size > _LARGEST_SIDE_FILE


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
    def counts(self) -> dict[str, int]:
        """The parameters by tensor, as far as headers show them."""
        counts: dict[str, int] = {}
        for file in self.files:
            counts |= {tensor.name: tensor.parameters for tensor in file.tensors}
        return counts

    @cached_property
    def parameters(self) -> int:
        """The parameters that headers show."""
        return sum(self.counts.values())

    @cached_property
    def is_adapter(self) -> bool:
        """Whether they are of no use without a base model."""
        tensors = self.files[0].tensors
        only_adapts = bool(tensors) and all(tensor.is_adapter for tensor in tensors)
        return only_adapts or bool(_ADAPTER_FILE.fullmatch(self.path.name))

    @cached_property
    def holds_adapter(self) -> bool:
        """Whether an adapter's tensors are among them."""
        tensors = chain.from_iterable(file.tensors for file in self.files)
        return any(tensor.is_adapter for tensor in tensors)

    @property
    def pattern(self) -> str:
        """The --exclude that leaves them out."""
        return re.sub(r"-\d+-of-(?=\d+\.\w+\Z)", "-*-of-", glob.escape(self.files[0].name))


def group_weights(files: Sequence[ModelFile]) -> list[Weights]:
    """Gather the files that may hold weights, with shards together."""
    groups: dict[Path, list[ModelFile]] = {}
    for file in files:
        if file.may_hold_weights:
            whole = file.path.with_name(SHARD.sub(r"\g<stem>\g<suffix>", file.path.name))
            groups.setdefault(whole, []).append(file)
    return [Weights(path, tuple(shards)) for path, shards in groups.items()]


def _ratio(first: int, second: int) -> float:
    return min(first, second) / max(first, second, 1)


def _may_repeat(copy: Weights, kept: Weights) -> bool:
    """Tell whether a system that loads `kept` may have no need of `copy`."""
    if kept.is_adapter and not copy.is_adapter:
        return False
    if copy.is_adapter and not kept.is_adapter:
        return copy.root == kept.root or kept.holds_adapter  # merged into the base, or stored in it
    if copy.root != kept.root:
        return False
    is_other_format = copy.path.suffix != kept.path.suffix
    if copy.parameters and kept.parameters:
        # Mistral's own layout gives the same tensors other names.
        is_renamed = is_other_format or "consolidated" in (copy.path.stem, kept.path.stem)
        if is_renamed:
            return _ratio(copy.parameters, kept.parameters) >= _FEWEST_PARAMETERS
        shared = sum(count for name, count in copy.counts.items() if kept.counts.get(name) == count)
        return shared > copy.parameters / 2
    shorter, longer = sorted([copy.path.stem, kept.path.stem], key=len)
    is_variant = longer.startswith(shorter)  # such as model_int8.onnx, or an earlier checkpoint
    return (is_other_format or is_variant) and _ratio(copy.size, kept.size) >= _SMALLEST_COPY


def possible_copies(weights: Sequence[Weights]) -> list[Weights]:
    """Return the weights that may repeat others. Of two that are alike, the earlier one is the original."""
    originals: list[Weights] = []
    copies = []
    for each in sorted(weights, key=lambda each: each.is_adapter):
        if any(_may_repeat(each, original) for original in originals):
            copies.append(each)
        else:
            originals.append(each)
    return copies


def _indexed_shards(file: ModelFile) -> set[str]:
    try:
        return {str(name) for name in json.loads(file.path.read_bytes())["weight_map"].values()}
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return set()


def _missing_shards(hand_in: HandIn, weights: Sequence[Weights]) -> Iterator[str]:
    present: Counter[tuple[object, str, int]] = Counter()
    for path in hand_in.paths:
        if shard := SHARD.fullmatch(path.name):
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
    """A base has the adapter's widths. Where no header shows them, it must be named or placed like a main model."""
    tensors = [tensor for file in base.files for tensor in file.tensors]
    widths = {max(tensor.shape) for tensor in adapter.files[0].tensors if tensor.is_adapter and tensor.shape}
    if tensors and not any(tensor.is_packed for tensor in tensors):
        return not widths or any(widths.intersection(tensor.shape) for tensor in tensors)
    return bool(_MAIN_MODEL.search(base.path.stem)) or base.path.parent in configured or base.root != adapter.root


def _missing_bases(weights: Sequence[Weights], configured: Collection[Path]) -> Iterator[str]:
    for adapter in weights:
        if not adapter.is_adapter:
            continue
        bases = [each for each in weights if not each.is_adapter and _may_be_base(each, adapter, configured)]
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
    networks = [each for each in weights if not _start(each.files[0]).startswith(_NGRAM_MODEL)]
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


def _prefix(tensor: Tensor) -> str:
    return tensor.name.partition(".")[0]


def _tensors(files: Iterable[ModelFile]) -> list[Tensor]:
    tensors: list[Tensor] = []
    for file in files:
        if file.may_hold_weights:
            tensors += file.tensors
    return tensors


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
        return [tensor for tensor in _tensors(files) if not self.is_excluded(tensor)]

    def size(self, files: Sequence[ModelFile]) -> int:
        """Return the files' bytes that count."""
        left_out = sum(tensor.size for tensor in _tensors(files) if self.is_excluded(tensor))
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
        for tensor in _tensors(self.hand_in.files):
            totals[_prefix(tensor)] += tensor.parameters
            if self.is_excluded(tensor):
                excluded[_prefix(tensor)] += tensor.parameters
        return [Prefix(name, total, excluded[name]) for name, total in totals.most_common()]


def read_model(roots: Sequence[Path], exclude: Sequence[str], exclude_tensors: Sequence[str]) -> Model:
    """Read the files and headers under the roots."""
    hand_in = find_files(roots, exclude)
    weights = group_weights(hand_in.files)
    model = Model(hand_in, weights, find_gaps(hand_in, weights), exclude, exclude_tensors)
    for pattern in exclude_tensors:
        if not any(fnmatchcase(tensor.name, pattern) for tensor in _tensors(hand_in.files)):
            known = some(f"'{prefix.name}.*'" for prefix in model.prefixes())
            fix = f"use a pattern such as {known}" if known else "drop it, since no header could be read"
            raise SetupError(Problem("--exclude-tensors", f"{pattern} matches no tensor", fix, code="no-tensor"))
    if exclude_tensors and not model.counted_tensors(hand_in.files):
        raise SetupError(
            Problem(
                "--exclude-tensors", "it leaves no tensor", "name only those that are never loaded", code="no-tensor"
            )
        )
    return model


def _speech_output(tensors: Iterable[Tensor]) -> list[Tensor]:
    return [tensor for tensor in tensors if _prefix(tensor) in _SPEECH_OUTPUT]


def _advice(copies: Sequence[Weights], other_files: Sequence[ModelFile], speech: Sequence[Tensor]) -> list[str]:
    """Say which flags would leave out what may never be loaded."""
    advice = []
    patterns = dict.fromkeys([*(copy.pattern for copy in copies), *(file.name for file in other_files)])
    if patterns:
        flags = " ".join(f"--exclude {shlex.quote(pattern)}" for pattern in patterns)
        advice.append(
            f"some files may be a second copy of the weights, or never loaded: if so, add {flags}, "
            "and if they are loaded, give each a --model of its own"
        )
    if speech:
        flags = " ".join(f"--exclude-tensors '{name}.*'" for name in sorted(set(map(_prefix, speech))))
        advice.append(f"the parts that produce speech may never be loaded: if the team documents that, add {flags}")
    return advice


def _least_size(model: Model, weights: Sequence[Weights]) -> tuple[int, list[str]]:
    """Return the bytes that are left when the first of all like weights is kept, and the flags that say so."""
    copies = possible_copies([each for each in weights if not each.files[0].is_archive])
    files = model.files_without(copies)
    spare = [file for file in files if file.is_training_state or file.is_archive]
    speech = _speech_output(model.counted_tensors(files))
    least = model.size(files) - model.size(spare) - sum(tensor.size for tensor in speech)
    return least, _advice(copies, spare, speech)


def _check_size(rule: SizeRule, model: Model) -> Check:
    files = model.hand_in.files
    most = model.size(files)
    least, advice = _least_size(model, sorted(model.weights, key=lambda each: (not each.parameters, each.size)))
    if least >= rule.below_bytes:
        least, advice = _least_size(model, sorted(model.weights, key=lambda each: each.size))
    measured = f"{most:,} bytes in {counted(len(files), 'file')}"
    details = {"bytes": most, "least_bytes": least, "limit": rule.below_bytes}
    if least >= rule.below_bytes:
        largest = some((f"{f.name} ({f.size:,})" for f in sorted(files, key=lambda file: -file.size)), 3)
        reason = f"the model has {measured}, which is not under {rule.below_bytes:,}; the largest: {largest}"
        return Check("fail", reason, loses=[rule.task], details=details)
    doubts = model.gaps + [f"{file.name} is an archive: unpack it" for file in files if file.is_archive]
    if most >= rule.below_bytes:
        doubts = advice + doubts
    if doubts:
        reason = f"the size can't be told from {measured}: {'; '.join(doubts[:_SHOWN_DOUBTS])}"
        return Check("inconclusive", reason, details=details)
    return Check("pass", f"the model has {measured}, under the limit of {rule.below_bytes:,}", details=details)


def _uncountable(model: Model, files: Sequence[ModelFile]) -> list[str]:
    """Say which of the files hold weights that no header counts."""
    doubts = []
    for file in files:
        if any(tensor.is_packed for tensor in model.counted_tensors([file])):
            doubts.append(f"{file.name} holds packed quantised weights; ask for the unquantised ones, or for GGUF")
        elif file.may_hold_weights and not file.header:
            is_pickle = file.path.suffix.casefold() in PICKLES
            form = "is a pickle, which is never opened" if is_pickle else "may hold weights in another format"
            doubts.append(f"{file.name} {form}; ask for safetensors, or --exclude it if it is never loaded")
    return doubts


def _parameters(tensors: Iterable[Tensor]) -> int:
    return sum(tensor.parameters for tensor in tensors)


def _most_parameters(model: Model, copies: Sequence[Weights]) -> int:
    """Return the total if every copy is loaded too. A copy that no header counts is bounded by its size."""
    most = _parameters(model.counted_tensors(model.files_without(copies)))
    for copy in copies:
        if _uncountable(model, copy.files):
            most += copy.size * _MOST_PARAMETERS_PER_BYTE
        else:
            most += _parameters(model.counted_tensors(copy.files))
    return most


def _check_parameters(rule: ParameterRule, model: Model) -> Check:
    countable_first = sorted(model.weights, key=lambda each: (bool(_uncountable(model, each.files)), each.parameters))
    copies = possible_copies(countable_first)
    originals = model.files_without(copies)
    speech = _speech_output(model.counted_tensors(originals))
    total = _parameters(model.counted_tensors(model.hand_in.files))
    least = _parameters(model.counted_tensors(originals)) - _parameters(speech)
    most = _most_parameters(model, copies)
    details = {"parameters": total, "least_parameters": least, "cap": rule.at_most, "declared": rule.declared}
    if least > rule.at_most:
        reason = f"at least {least:,} parameters break the cap of {rule.at_most:,}"
        return Check("fail", reason, disqualifies=True, details=details)

    low, high = 0.0, float("inf")
    if rule.declared is not None:
        low, high = rule.declared * (1 - _ROUNDING), rule.declared * (1 + _ROUNDING)
    is_misdeclared = most < low or least > high
    is_as_declared = low <= least and most <= high
    doubts = model.gaps + _uncountable(model, originals)
    if most > rule.at_most or not (is_misdeclared or is_as_declared):
        doubts = _advice(copies, [], speech) + doubts
    if doubts:
        reason = f"the headers show {total:,} parameters, but {'; '.join(doubts[:_SHOWN_DOUBTS])}"
        return Check("inconclusive", reason, details=details)
    reason = f"{total:,} parameters, within the cap of {rule.at_most:,}"
    if is_misdeclared:
        return Check("fail", f"{reason}, but system.json declares {rule.declared:,}", details=details)
    if rule.declared:
        reason += f"; declared: {rule.declared:,}"
    return Check("pass", reason, details=details)


def room_for_parameters(model: Model) -> int:
    """Return the most parameters that the files could hold, with side files and buffers read as 4-bit weights."""
    tensors = model.counted_tensors(model.hand_in.files)
    other_bytes = model.size(model.hand_in.files) - sum(tensor.size for tensor in tensors if tensor.parameters)
    return _parameters(tensors) + other_bytes * _MOST_PARAMETERS_PER_BYTE


def check_model(rule: ModelRule, model: Model) -> Check:
    """Check the model against one task's limit, and record what was left out."""
    check = _check_size(rule, model) if isinstance(rule, SizeRule) else _check_parameters(rule, model)
    prefixes = model.prefixes()
    left_out = {
        "excluded": list(model.exclude),
        "excluded_files": model.hand_in.excluded,
        "excluded_tensors": list(model.exclude_tensors),
        "excluded_parameters": sum(prefix.excluded for prefix in prefixes),
        "prefixes": {prefix.name: prefix.parameters for prefix in prefixes},
    }
    return replace(check, details={**check.details, **left_out})
