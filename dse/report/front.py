"""A design as a row of a table, for the page and the terminal."""

from dse.report.causes import cause_of
from dse.report.wording import UNKNOWN, percent, share_names, share_of, times, whole
from dse.search.record import SearchRecord


def figure_headings(record: SearchRecord) -> list[str]:
    return [f"{record.objective.metric} (cycles)", "speed-up", *share_names(record)]


def figures_of(record: SearchRecord, index: int) -> list[str]:
    label, gain = record.runs[index].label, speed_up(record, index)
    shares = (percent(share_of(label, name)) for name in share_names(record))
    return [whole(record.objective.cycles(label)), times(gain) if gain else UNKNOWN, *shares]


def remark_on(record: SearchRecord, index: int, besides: str = "") -> str:
    """What is special about a design, `besides` what its row's name says."""
    roles = ("best" * (index == record.best), "baseline" * (index == record.baseline))
    remarks = (*roles, cause_of(record.runs[index].label, record.objective))
    return ", ".join(remark for remark in remarks if remark and remark != besides)


def speed_up(record: SearchRecord, index: int | None) -> float | None:
    """Over the baseline, if both have a speed."""
    if record.baseline is None or index is None:
        return None
    before, after = (record.objective.cycles(record.runs[each].label) for each in (record.baseline, index))
    return before / after if before and after else None
