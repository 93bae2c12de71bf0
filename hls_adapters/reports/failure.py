"""Why a tool failed, and whose fault that is: the design's, or the set-up's."""

import re
from dataclasses import dataclass
from enum import Enum

from dse.design import Status

DISK_FULL = re.compile(
    r"no space left on device|disk quota exceeded|not enough (disk space|space for operation)|\bdisk (is )?full",
    re.IGNORECASE,
)


class Cause(Enum):
    """In order of precedence: when a log shows several, the first explains the rest."""

    DISK_FULL = None, "the disk is full. Free some space, or point TMPDIR at a larger disk"
    LICENCE = None, "the tool has no licence. Check XILINXD_LICENSE_FILE and the free seats"
    PART_NOT_INSTALLED = None, "the part is not installed. Choose another with --part, or install its device family"
    PLATFORM_NOT_INSTALLED = None, "the platform is not installed. Give the path of its .xpfm file with --platform"
    INSTALLATION = None, "the tool cannot run as it is installed or called"
    TOP_NOT_FOUND = None, "the tool cannot find the top function. Check --top, and that it is not static"
    SOURCE = None, "the tool cannot compile the kernel. Mend it, or give what it lacks with --source, -I or -D"
    PRAGMA_CONFLICT = Status.REJECTED, "the pragmas conflict"
    TOO_LARGE = Status.REJECTED, "unrolling would make the design too large"
    PARTITION_REFUSED = Status.REJECTED, "an array cannot be partitioned so"
    EARLY_REJECT = Status.REJECTED, "Merlin declined a transformation"
    SYNTHESIS_FAILED = Status.FAILED, "synthesis failed"
    SCRIPT = None, "the Tcl failed before synthesis began. Check --part, --clock and --tcl"

    def __init__(self, status: Status | None, meaning: str) -> None:
        self.status = status
        """The design's status, or None for a fault that no other design would avoid."""
        self.meaning = meaning


@dataclass(frozen=True, slots=True)
class Failure:
    cause: Cause
    line: str
    """The tool's own words."""

    def __str__(self) -> str:
        return f"{self.cause.meaning}: {self.line}" if self.cause.status else f"{self.cause.meaning}.\n  {self.line}"
