"""What decides whether a stored label answers for a new run."""

import math
from dataclasses import dataclass

DEFAULT_TIMEOUT_SECONDS = 3600.0


@dataclass(frozen=True, slots=True)
class ToolId:
    name: str
    """`vitis`, `merlin`, `sim` or `command`. Imported labels carry the name of the tool that made them."""
    version: str | None = None
    settings: str = ""
    """Whatever else changes the tool's answers, as text: its command, extra Tcl, the simulator's revision."""

    @property
    def simulated(self) -> bool:
        return self.name == "sim"


@dataclass(frozen=True, slots=True)
class Limits:
    """The limits on one run. A run that hit one is repeated once that limit has been raised."""

    timeout_seconds: float = DEFAULT_TIMEOUT_SECONDS
    memory_gb: float | None = None

    def lift(self, hit: "Limits", *, timed_out: bool, out_of_memory: bool) -> bool:
        """Whether these raise the limit that ended a run under the limits `hit`."""
        if timed_out:
            return self.timeout_seconds > hit.timeout_seconds
        return out_of_memory and (self.memory_gb or math.inf) > (hit.memory_gb or math.inf)
