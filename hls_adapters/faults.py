"""What every adapter makes of a run that gave no figures."""

import re
import shutil
from pathlib import Path

from dse.design import Label, Status
from dse.errors import SetupError
from dse.run_key import Limits
from hls_adapters.output import quote, tail
from hls_adapters.process import Ending, Outcome

DISK_FULL = re.compile(r"no space left on device|disk quota exceeded|\bdisk (is )?full", re.IGNORECASE)
MIN_FREE_BYTES = 1 << 20


def check_disk(folder: Path, *logs: Path) -> None:
    """Raise SetupError if a run failed on a full disk, which may have left it unable even to say so."""
    advice = "Free some space, or point TMPDIR at a larger disk."
    for log in logs:
        for line in tail(log).decode(errors="replace").splitlines():
            if DISK_FULL.search(line):
                raise SetupError(f"the disk is full. {advice}\n  {quote(line)}")
    if shutil.disk_usage(folder).free < MIN_FREE_BYTES:
        raise SetupError(f"the disk that holds {folder} is full. {advice}")


def unfinished(name: str, outcome: Outcome, limits: Limits, detail: str = "") -> Label:
    """The label of a run that hit a limit, crashed or left nothing to read."""
    return Label(
        Status.TIMEOUT if outcome.ending is Ending.TIMEOUT else Status.FAILED,
        run_seconds=outcome.seconds,
        out_of_memory=outcome.ending is Ending.MEMORY,
        reason=f"{name} {outcome.describe(limits)}" + (f": {detail}" if detail else ""),
    )
