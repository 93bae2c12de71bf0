"""Why designs could not win, counted by cause."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass

from dse.design import Label, Status
from dse.report.wording import clipped
from dse.search.objective import Objective
from dse.search.record import SearchRecord

MOST_MESSAGES = 3

_FAILURES = {Status.TIMEOUT: "timed out", Status.REJECTED: "rejected by the tool", Status.FAILED: "the tool failed"}
_FIGURE = re.compile(r"\b[0-9][0-9,.]*")


@dataclass(frozen=True, slots=True)
class Cause:
    name: str
    count: int
    synthesised: bool
    messages: list[tuple[str, int]]
    """The commonest of the tool's messages, each with the number of runs that gave one like it."""


def cause_of(label: Label, objective: Objective) -> str | None:
    """The first thing that is wrong with a design, or None. A design over several caps is filed under the worst."""
    if label.status is not Status.OK:
        return "out of memory" if label.out_of_memory else _FAILURES[label.status]
    if objective.cycles(label) is None:
        return f"{objective.metric} unknown"
    over = {name: share for name, share in label.utilization.items() if share > objective.max_util}
    if over:
        return f"over the cap on {max(over, key=over.__getitem__)}"
    if not objective.fits(label):
        return f"over the bound on {objective.metric}"
    return "misses the clock" if label.missed_clock else None


def count_causes(record: SearchRecord) -> list[Cause]:
    """The commonest first."""
    groups: dict[str, list[Label]] = defaultdict(list)
    for run in record.runs:
        if name := cause_of(run.label, record.objective):
            groups[name].append(run.label)
    causes = [Cause(name, len(of), of[0].status is Status.OK, _messages(of)) for name, of in groups.items()]
    return sorted(causes, key=lambda cause: -cause.count)


def causes_in_words(record: SearchRecord) -> str:
    """Why nothing won, on one line."""
    return ", ".join(f"{cause.name}: {cause.count:,}" for cause in count_causes(record)) or "no tool run finished"


def _messages(labels: list[Label]) -> list[tuple[str, int]]:
    """Messages that differ only in their figures count as one, and the first stands for all."""
    first: dict[str, str] = {}
    reasons = [clipped(label.reason) for label in labels if label.reason]
    return Counter(first.setdefault(_FIGURE.sub("0", reason), reason) for reason in reasons).most_common(MOST_MESSAGES)
