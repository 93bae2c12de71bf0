"""The front as a table, for the page and the terminal. Its numbers are those that `dse report --design` takes."""

from dataclasses import dataclass

from dse.report.cards import speed_up
from dse.report.causes import cause_of
from dse.report.wording import UNKNOWN, percent, share_names, share_of, times, whole
from dse.search.record import SearchRecord


@dataclass(frozen=True, slots=True)
class FrontRow:
    number: int
    index: int
    """Into the record's runs."""
    figures: list[str]
    remark: str


@dataclass(frozen=True, slots=True)
class FrontTable:
    headings: list[str]
    """Of the figures."""
    rows: list[FrontRow]


def front_table(record: SearchRecord) -> FrontTable:
    names, rows = share_names(record), []
    for number, index in enumerate(record.front, 1):
        label, gain = record.runs[index].label, speed_up(record, index)
        shares = (percent(share_of(label, name)) for name in names)
        figures = [whole(record.objective.cycles(label)), times(gain) if gain else UNKNOWN, *shares]
        remarks = ("best" * (index == record.best), "baseline" * (index == record.baseline))
        remark = ", ".join(filter(None, (*remarks, cause_of(label, record.objective))))
        rows.append(FrontRow(number, index, figures, remark))
    return FrontTable([f"{record.objective.metric} (cycles)", "speed-up", *names], rows)
