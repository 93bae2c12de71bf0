"""How the report words its figures, and says where they came from."""

from dse.design import RESOURCES, Label, Value
from dse.search.objective import area
from dse.search.record import SearchRecord
from dse.search.runs import Stop

AREA = "area"
UNKNOWN = "\N{EN DASH}"
STOPS = {
    Stop.BUDGET: "the budget is spent",
    Stop.TIME: "the time limit was reached",
    Stop.NO_GAIN: "no further gain is expected",
    Stop.EXHAUSTED: "every design has been run",
    Stop.INTERRUPTED: "interrupted",
}

_PREFIXES = ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k"))


def provenance(record: SearchRecord) -> str:
    """The word for every figure of the record that is not a prediction."""
    return "simulated" if record.simulated else "replayed" if record.replayed else "measured"


def share_names(record: SearchRecord) -> list[str]:
    """The resources that the labels speak of, and last their mean."""
    uses_uram = any(run.label.utilization.get("URAM") for run in record.runs)
    return [*RESOURCES, *["URAM"] * uses_uram, AREA]


def share_of(label: Label, name: str) -> float | None:
    return area(label) if name == AREA else label.utilization.get(name)


def whole(number: float | None) -> str:
    return UNKNOWN if number is None else f"{round(number):,}"


def short(number: float) -> str:
    """A number for an axis, such as 20k."""
    size, prefix = next((pair for pair in _PREFIXES if pair[0] <= number < 1e15), (1, ""))
    return f"{number / size:.4g}{prefix}"


def percent(share: float | None) -> str:
    """A small share keeps a digit that is not 0, since designs on a large part may differ in nothing else."""
    if share is None:
        return UNKNOWN
    if 0 < share < 0.00005:
        return "<0.01%"
    return f"{share:.2%}" if 0 < share < 0.01 else f"{share:,.1%}"


def times(factor: float) -> str:
    digits = 0 if factor >= 100 else 1 if factor >= 10 else 2
    return f"{factor:,.{digits}f}\N{MULTIPLICATION SIGN}"


def counted(number: int, noun: str) -> str:
    """A count with its noun. That of a vast space is given as a power of ten."""
    digits = str(number)
    figure = f"{number:,}" if len(digits) <= 12 else f"{digits[0]}.{digits[1]}e{len(digits) - 1}"
    return f"{figure} {noun}" + "s" * (number != 1)


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:,.1f} h"


def knob_value(value: Value) -> str:
    return '""' if value == "" else str(value)


def clipped(text: str, most: int = 400) -> str:
    return text if len(text) <= most else text[:most] + "\N{HORIZONTAL ELLIPSIS}"
