"""What `dse explore` prints at the end, as tables or as JSON."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rich.table import Column, Table

from cluster.cli.console import out, warn
from cluster.explore_folder import BEST, FRONT
from dse.design import RESOURCES, Label, Value
from dse.report.causes import cause_of
from dse.report.page import PAGE_NAME
from dse.search.objective import area
from dse.search.record import SearchRecord
from dse.search.runs import Stop
from dse.search.settings import Goal

_MOST_FRONT_ROWS = 20
_STOPS = {
    Stop.BUDGET: "the budget is spent",
    Stop.TIME: "the time limit was reached",
    Stop.NO_GAIN: "no further gain is expected",
    Stop.EXHAUSTED: "every design has been run",
    Stop.INTERRUPTED: "interrupted; the same command resumes it",
}


def to_json(record: SearchRecord, tool_runs: int, folder: Path) -> dict[str, Any]:
    def design(index: int | None) -> dict[str, Any] | None:
        return None if index is None else record.runs[index].design.to_json()

    return {
        "best": design(record.best),
        "pareto": [design(index) for index in record.front],
        "tool_runs": tool_runs,
        "simulated": record.simulated,
        "out": str(folder.absolute()),
        "report": str((folder / PAGE_NAME).absolute()),
        "baseline": design(record.baseline),
        "stop": record.stop,
    } | ({"checks": list(record.checks)} if record.checks else {})


def show(record: SearchRecord, tool_runs: int, folder: Path, default: Mapping[str, Value]) -> None:
    """`default` is the baseline's point, against which the winner's knobs are listed."""
    _say(f"{_count(tool_runs, 'tool run')} in {record.seconds:,.0f} s: {_STOPS[record.stop or Stop.INTERRUPTED]}.")
    _say(_provenance(record))
    if record.best is None:
        return
    best = record.runs[record.best]
    compared = [] if record.baseline is None else [("baseline", record.runs[record.baseline].label)]
    _table(record, "Best design", [*compared, ("best", best.label)])
    if compared and (before := record.objective.cycles(compared[0][1])):
        _say(f"Speed-up over the baseline: {before / max(record.objective.cycles(best.label) or 0, 1):,.2f}x")
    changed = {knob: value for knob, value in best.point.items() if value != default.get(knob)}
    _say("\nKnobs off their default:" if changed else "\nEvery knob is at its default.")
    for knob, value in changed.items():
        _say(f"  {knob.ljust(max(map(len, changed)))}  {value if value != '' else repr(value)}")
    _show_front(record)
    _say(f"\nThe kernel with its pragmas: {folder / BEST}\nThe front: {folder / FRONT}")
    for check in record.checks:
        _say(f"Test bench, {check['stage']}: {check['verdict']}")


def warn_of_shortfalls(record: SearchRecord) -> None:
    """Say why nothing won, or what is wrong with the winner."""
    if record.best is None:
        warn(f"no design fits: {_why_none_fits(record)}")
    elif record.runs[record.best].label.missed_clock:
        warn(f"every design that fits misses the {record.target.clock_ns:g} ns clock, the best one too")


def _provenance(record: SearchRecord) -> str:
    if record.simulated:
        return "All figures are simulated: no real tool has synthesised these designs."
    tool = " ".join(filter(None, ("the tool" if record.replayed else record.tool.name, record.tool.version)))
    how = "replayed from recorded runs of" if record.replayed else "measured by"
    return f"Figures were {how} {tool}, for {record.target.part} at {record.target.clock_ns:g} ns."


def _show_front(record: SearchRecord) -> None:
    rows = [(str(number), record.runs[index].label) for number, index in enumerate(record.front, 1)]
    step = -(-len(rows) // _MOST_FRONT_ROWS)
    shown = [*rows[:-1:step], rows[-1]]
    _table(record, "Pareto front" + f", {len(shown)} of {len(rows)}" * (step > 1), shown)


def _table(record: SearchRecord, title: str, rows: list[tuple[str, Label]]) -> None:
    resources = [*RESOURCES, *(["URAM"] if any(label.utilization.get("URAM") for _, label in rows) else [])]
    headings = (f"{record.objective.metric} (cycles)", *resources, "area")
    table = Table("", *(Column(heading, justify="right") for heading in headings), "", box=None)
    for name, label in rows:
        cycles = record.objective.cycles(label)
        shares = [*(label.utilization.get(resource) for resource in resources), area(label)]
        table.add_row(
            name,
            "-" if cycles is None else f"{cycles:,}",
            *("-" if share is None else f"{share:.1%}" for share in shares),
            cause_of(label, record.objective) or "",
        )
    out.print(f"\n{title}" + " (simulated)" * record.simulated, style="bold")
    out.print(table)


def _why_none_fits(record: SearchRecord) -> str:
    if not record.runs:
        return "no tool run finished"
    causes = Counter(cause_of(run.label, record.objective) for run in record.runs)
    counts = ", ".join(f"{cause}: {count}" for cause, count in causes.most_common())
    commonest = causes.most_common(1)[0][0]
    reasons = (run.label.reason for run in record.runs if cause_of(run.label, record.objective) == commonest)
    if reason := next(filter(None, reasons), None):
        return f"{counts}. For example: {reason}"
    bounds = "--max-util or --max-latency" if record.objective.goal is Goal.AREA else "--max-util"
    return f"{counts}. Try a larger --budget or {bounds}"


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + "s" * (number != 1)


def _say(text: str) -> None:
    out.print(text, soft_wrap=True)
