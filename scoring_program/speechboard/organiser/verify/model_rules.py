"""The limits that a challenge sets on a team's model."""

from dataclasses import dataclass

from speechboard.core.challenge import Challenge
from speechboard.core.files.archive import MEGABYTE, Archive, in_memory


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
