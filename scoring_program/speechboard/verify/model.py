"""A handed-in model against the challenge's rule. What can't be measured doesn't pass, and isn't punished."""

from collections.abc import Sequence
from pathlib import Path

from speechboard.core.challenge import ParameterRule, SizeRule
from speechboard.problems import counted, some
from speechboard.verify.headers import read_header
from speechboard.verify.model_files import SHARD, HandIn, find_files
from speechboard.verify.verdict import Check

_ROUNDING = 0.05  # a model of 3.09 billion parameters is called 3B
_SMALLEST_MODEL = 1_000_000  # bytes


def _check_size(rule: SizeRule, hand_in: HandIn) -> Check:
    total = sum(file.size for file in hand_in.files)
    measured = f"{total:,} bytes in {counted(len(hand_in.files), 'file')}"
    details = {"bytes": total, "limit": rule.below_bytes}
    if total >= rule.below_bytes:
        largest = some((f"{f.name} ({f.size:,})" for f in sorted(hand_in.files, key=lambda file: -file.size)), 3)
        reason = f"the small model has {measured}, which is not under {rule.below_bytes:,}; the largest: {largest}"
        return Check("fail", reason, loses=[rule.ranking], details=details)
    gaps = hand_in.gaps + [f"{file.name} is an archive: unpack it" for file in hand_in.files if file.is_archive]
    if not gaps and total < _SMALLEST_MODEL and not any(file.may_hold_weights for file in hand_in.files):
        gaps = ["none of the files looks like weights"]
    if gaps:
        return Check("inconclusive", f"the size can't be told from {measured}: {'; '.join(gaps[:5])}", details=details)
    return Check("pass", f"the small model has {measured}, under the limit of {rule.below_bytes:,}", details=details)


def _count(hand_in: HandIn) -> tuple[int, int, list[str]]:
    """All parameters; those that may be a second copy of others; and why there may be more."""
    total = repeated = 0
    doubts = list(hand_in.gaps)
    first_holders: dict[tuple[Path, str, int], str] = {}
    only_adapters = True
    for file in hand_in.files:
        header = read_header(file.path)
        if header is None:
            if file.may_hold_weights:
                form = "is a pickle, which is never opened" if file.is_pickle else "may hold weights in another format"
                doubts.append(f"{file.name} {form}; ask for safetensors, or --exclude it if it is a copy")
            continue
        doubts += [f"{file.name} {doubt}" for doubt in dict.fromkeys(header.doubts)]
        only_adapters &= header.is_adapter
        holder = SHARD.sub(r"\1\3", file.path.name)
        for name, count in header.tensors.items():
            total += count
            repeated += count * (first_holders.setdefault((file.path.parent, name, count), holder) != holder)
    if not doubts and (only_adapters or not total):
        doubts.append("it is an adapter without its base model" if total else "it has no safetensors or GGUF weights")
    return total, repeated, doubts


def _check_parameters(rule: ParameterRule, hand_in: HandIn) -> Check:
    total, repeated, doubts = _count(hand_in)
    details = {"parameters": total, "cap": rule.at_most, "declared": rule.declared}
    if total - repeated > rule.at_most:
        reason = f"{total:,} parameters break the cap of {rule.at_most:,}"
        return Check("fail", reason, disqualifies=True, details=details)
    mismatch = rule.declared is not None and abs(total - rule.declared) > _ROUNDING * rule.declared
    if repeated and (total > rule.at_most or mismatch):
        doubts.append(f"{repeated:,} of them may be a second copy of the same weights; --exclude it if so")
    if doubts:
        reason = f"the headers can't tell the total; they show {total:,} parameters, but {'; '.join(doubts[:5])}"
        return Check("inconclusive", reason, details=details)
    reason = f"{total:,} parameters, within the cap of {rule.at_most:,}"
    if mismatch:
        return Check("fail", f"{reason}, but system.json declares {rule.declared:,}", details=details)
    return Check("pass", reason + (f"; declared: {rule.declared:,}" if rule.declared else ""), details=details)


def check_model(rule: SizeRule | ParameterRule, roots: Sequence[Path], excluded: Sequence[str]) -> Check:
    hand_in = find_files(roots, excluded)
    check = _check_size(rule, hand_in) if isinstance(rule, SizeRule) else _check_parameters(rule, hand_in)
    check.details["excluded"] = list(excluded)
    return check
