"""What a kernel is synthesised for: the pragma dialect, part, clock and tool version."""

import re
from dataclasses import dataclass
from enum import StrEnum

DEFAULT_PART = "xcu200-fsgd2104-2-e"
DEFAULT_CLOCK_NS = 4.0


class Flow(StrEnum):
    """A pragma dialect. Labels of different flows never mix."""

    VITIS = "vitis"
    MERLIN = "merlin"


@dataclass(frozen=True, slots=True)
class Target:
    part: str = DEFAULT_PART
    clock_ns: float = DEFAULT_CLOCK_NS
    tool_version: str | None = None
    """None stands for the newest version that the tool, the labels or the model know."""


def version_numbers(version: str | None) -> tuple[int, ...]:
    """Orders tool versions, oldest first."""
    return tuple(int(number) for number in re.findall(r"\d+", version or ""))


def same_release(one: str, other: str) -> bool:
    """`2019.2.1` is a patch of `2019.2`, and passes for it."""
    return one.split(".")[:2] == other.split(".")[:2]
