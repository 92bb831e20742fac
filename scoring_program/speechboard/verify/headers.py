"""Tensor shapes from safetensors and GGUF headers. No weight is read, and nothing in a file is run."""

import json
import re
import struct
from dataclasses import dataclass, field
from math import prod
from pathlib import Path
from typing import Any, BinaryIO

_LONGEST_HEADER = 100_000_000  # the format's own limit
_BITS = re.compile(r"\d+")
# Stored beside the weights, and not learned.
_BUFFER = re.compile(
    r"(position_ids|inv_freq|masked_bias|running_mean|running_var|num_batches_tracked|rope_freqs\.weight"
    r"|weight_scale(_inv)?|input_scale|\.SCB|weight_format)\Z"
)
_PACKED = re.compile(r"qweight|qzeros|weight_packed|absmax|quant_state|_blocks\Z|\.W_q\Z")
_PACKING_TYPES = ("U8", "I16", "U16", "I32", "U32", "I64", "U64")
_GGUF_SCALARS = dict(zip((0, 1, 2, 3, 4, 5, 6, 7, 10, 11, 12), "BbHhIif?Qqd", strict=True))
_GGUF_STRING, _GGUF_ARRAY = 8, 9


@dataclass
class Header:
    tensors: dict[str, int] = field(default_factory=dict)  # parameters by name
    doubts: list[str] = field(default_factory=list)  # why there may be more than that
    is_adapter: bool = False


def _exactly(stream: BinaryIO, size: int) -> bytes:
    data = stream.read(size) if size <= _LONGEST_HEADER else b""
    if len(data) != size:
        raise ValueError("cut short")
    return data


def _unpack(stream: BinaryIO, code: str) -> Any:
    return struct.unpack(f"<{code}", _exactly(stream, struct.calcsize(f"<{code}")))[0]


def _safetensors(stream: BinaryIO, size: int) -> Header:
    entries = json.loads(_exactly(stream, _unpack(stream, "Q")))
    entries.pop("__metadata__", None)
    header, end = Header(), 0
    for name, entry in entries.items():
        shape, dtype, (start, stop) = entry["shape"], entry["dtype"], entry["data_offsets"]
        if not all(type(side) is int and 0 <= side < 2**63 for side in shape) or len(shape) > 16:
            raise ValueError("no shape")
        end = max(end, stop)
        bits = _BITS.search(dtype)
        if prod(shape) * (int(bits[0]) if bits else 8) != 8 * (stop - start):
            header.doubts.append("has shapes that don't match its data")
        is_mask = name.endswith("attn.bias") and len(shape) == 4
        if is_mask or (_BUFFER.search(name) and min(shape, default=1) < 1024):
            continue
        if _PACKED.search(name) or dtype in _PACKING_TYPES:
            header.doubts.append("holds packed quantised weights, whose number the header doesn't give")
        header.tensors[name] = prod(shape)
    if stream.tell() + end != size:
        header.doubts.append("is not as long as its header says")
    header.is_adapter = bool(header.tensors) and all("lora" in name.casefold() for name in header.tensors)
    return header


def _gguf_value(stream: BinaryIO, kind: int) -> Any:
    if kind == _GGUF_STRING:
        return _exactly(stream, _unpack(stream, "Q")).decode(errors="replace")
    if kind != _GGUF_ARRAY:
        return _unpack(stream, _GGUF_SCALARS[kind])
    inner, length = _unpack(stream, "I"), _unpack(stream, "Q")
    if inner in _GGUF_SCALARS:
        return _exactly(stream, length * struct.calcsize(f"<{_GGUF_SCALARS[inner]}"))
    for _ in range(length):
        _gguf_value(stream, inner)
    return None


def _gguf(stream: BinaryIO, size: int) -> Header:
    if _exactly(stream, 4) != b"GGUF" or _unpack(stream, "I") not in (2, 3):
        raise ValueError("not GGUF")
    tensors, pairs = _unpack(stream, "Q"), _unpack(stream, "Q")
    metadata = {_gguf_value(stream, _GGUF_STRING): _gguf_value(stream, _unpack(stream, "I")) for _ in range(pairs)}
    header, last_start = Header(is_adapter=metadata.get("general.type") == "adapter"), -1
    for _ in range(tensors):
        name, dimensions = _gguf_value(stream, _GGUF_STRING), _unpack(stream, "I")
        if dimensions > 16:
            raise ValueError("no shape")
        count = prod(_unpack(stream, "Q") for _ in range(dimensions))  # unpacked, whatever the quantisation
        _unpack(stream, "I")
        last_start = max(last_start, _unpack(stream, "Q"))
        if not (_BUFFER.search(name) and dimensions == 1):
            header.tensors[name] = count
    if stream.tell() + last_start >= size:
        header.doubts.append("is not as long as its header says")
    return header


def read_header(path: Path) -> Header | None:
    """None for a file of another format."""
    reader = {".safetensors": _safetensors, ".gguf": _gguf}.get(path.suffix.casefold())
    if not reader:
        return None
    with path.open("rb") as stream:
        try:
            return reader(stream, path.stat().st_size)
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            return Header(doubts=["has a header that can't be read"])
