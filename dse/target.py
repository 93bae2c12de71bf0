"""What a kernel is synthesised for: the pragma dialect, part, clock and tool version."""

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
