"""`dse db list`: what a database holds, by kernel and context."""

from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from dse.design import Status
from storage import rows
from storage.database import EVERYTHING, Database
from storage.filters import Filters


@dataclass(frozen=True, slots=True)
class Summary:
    kernel: str
    kernel_digest: str
    flow: str
    tool: str
    tool_version: str | None
    tool_settings: str
    part: str
    clock_ns: float
    simulated: bool
    designs: int
    statuses: dict[str, int]
    """How many designs have each status."""


def summarise(db: Database, filters: Filters = EVERYTHING) -> list[Summary]:
    columns = [*rows.CONTEXT_COLUMNS, "simulated"]
    found = [_summary(group, columns) for table in db.tables(filters) for group in rows.groups(table, columns)]
    return sorted(found, key=lambda s: (s.kernel, s.kernel_digest, s.tool, s.tool_version or "", s.part, s.clock_ns))


def _summary(group: pa.Table, columns: list[str]) -> Summary:
    counted = {entry["values"]: entry["counts"] for entry in pc.value_counts(group["status"]).to_pylist()}
    statuses = {status.value: counted.get(status.value, 0) for status in Status}
    return Summary(
        **group.select(["kernel", *columns]).slice(0, 1).to_pylist()[0], designs=len(group), statuses=statuses
    )
