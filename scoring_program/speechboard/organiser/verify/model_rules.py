"""The limits that a challenge sets on a team's model, and the check of a model against one.

A model is measured twice: with all that was handed in, and without what may never be loaded. It passes if the
first figure is within the limit and nothing is missing, and fails if even the second is not.
"""

import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from speechboard.core.challenge import Challenge
from speechboard.core.files.archive import MEGABYTE, Archive, in_memory
from speechboard.core.problems import counted, some
from speechboard.organiser.verify.model import (
    PICKLES,
    Model,
    ModelFile,
    Tensor,
    Weights,
    parameters_of,
    possible_copies,
)
from speechboard.organiser.verify.verdict import Check

_ROUNDING = 0.05  # a model of 3.09 billion parameters is called 3B
_MOST_PARAMETERS_PER_BYTE = 2  # 4-bit weights
_SMALLEST_WEIGHTS = 100_000  # bytes; less is such as a trainer's arguments
_SPEECH_OUTPUT = ("talker", "code2wav", "token2wav")  # the parts of Qwen's omni models that text doesn't need
_SHOWN_DOUBTS = 5


@dataclass(frozen=True)
class SizeRule:
    """A limit on the bytes of a model's files."""

    below_bytes: int
    task: str  # the only one that a larger model loses


@dataclass(frozen=True)
class ParameterRule:
    """A cap on parameters. A team over it is disqualified."""

    at_most: int
    declared: int | None
    task: str


ModelRule = SizeRule | ParameterRule


def model_rules(challenge: Challenge, archive: Archive) -> list[ModelRule]:
    """Return a rule for each ranked task that limits the model behind a submission."""
    rules: list[ModelRule] = []
    for task in challenge.rankings:
        if task.model_mb:
            rules.append(SizeRule(task.model_mb * MEGABYTE, task.key))
    return [*rules, *challenge.parameter_rules(archive)]


def model_limits(challenge: Challenge) -> dict[str, int]:
    """Return the limit, in bytes or parameters, of each ranked task that has one."""
    limits = {}
    for rule in model_rules(challenge, in_memory("", {})):  # an upload only adds its declaration
        limits[rule.task] = rule.below_bytes if isinstance(rule, SizeRule) else rule.at_most
    return limits


def _speech_output(tensors: Iterable[Tensor]) -> list[Tensor]:
    return [tensor for tensor in tensors if tensor.prefix in _SPEECH_OUTPUT]


def _advice(copies: Sequence[Weights], speech: Sequence[Tensor]) -> list[str]:
    """Say which flags would leave out what may never be loaded."""
    advice = []
    if copies:
        largest_first = sorted(copies, key=lambda copy: -copy.size)
        patterns = dict.fromkeys(copy.pattern for copy in largest_first)
        flags = " ".join(f"--exclude {shlex.quote(pattern)}" for pattern in patterns)
        advice.append(
            f"some files may be a second copy of the weights, or never loaded: if so, add {flags}, "
            "and if they are loaded, give each a --model of its own"
        )
    if speech:
        prefixes = sorted({tensor.prefix for tensor in speech})
        flags = " ".join(f"--exclude-tensors '{prefix}.*'" for prefix in prefixes)
        advice.append(f"the parts that produce speech may never be loaded: if the team documents that, add {flags}")
    return advice


def _least_size(model: Model, weights: Sequence[Weights]) -> tuple[int, list[str]]:
    """Return the bytes that are left when the first of all like weights is kept, and the flags that say so."""
    archives = [each for each in weights if each.files[0].is_archive]  # what they hold can't be told
    unpacked = [each for each in weights if each not in archives]
    spare = possible_copies(unpacked) + archives
    files = model.files_without(spare)
    speech = _speech_output(model.counted_tensors(files))
    least = model.size(files) - sum(tensor.size for tensor in speech)
    return least, _advice(spare, speech)


def _check_size(rule: SizeRule, model: Model) -> Check:
    files = model.hand_in.files
    most = model.size(files)
    # The advice is to keep weights that have a header, unless only another copy is small enough.
    least, advice = _least_size(model, sorted(model.weights, key=lambda each: (not each.parameters, each.size)))
    if least >= rule.below_bytes:
        least, advice = _least_size(model, sorted(model.weights, key=lambda each: each.size))
    measured = f"{most:,} bytes in {counted(len(files), 'file')}"
    details = {"bytes": most, "least_bytes": least, "limit": rule.below_bytes}
    if least >= rule.below_bytes:
        largest_first = sorted(files, key=lambda file: -file.size)
        largest = some((f"{file.name} ({file.size:,})" for file in largest_first), 3)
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


def _most_parameters(model: Model, copies: Sequence[Weights]) -> int:
    """Return the total if every copy is loaded too. A copy that no header counts is bounded by its size."""
    most = parameters_of(model.counted_tensors(model.files_without(copies)))
    for copy in copies:
        if not _uncountable(model, copy.files):
            most += parameters_of(model.counted_tensors(copy.files))
        elif copy.size >= _SMALLEST_WEIGHTS:
            most += copy.size * _MOST_PARAMETERS_PER_BYTE
    return most


def _check_parameters(rule: ParameterRule, model: Model) -> Check:
    countable_first = sorted(model.weights, key=lambda each: (not each.is_counted, each.parameters))
    copies = possible_copies(countable_first)
    originals = model.files_without(copies)
    speech = _speech_output(model.counted_tensors(originals))
    total = parameters_of(model.counted_tensors(model.hand_in.files))
    least = parameters_of(model.counted_tensors(originals)) - parameters_of(speech)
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
        doubts = _advice(copies, speech) + doubts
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
    return parameters_of(tensors) + other_bytes * _MOST_PARAMETERS_PER_BYTE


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
