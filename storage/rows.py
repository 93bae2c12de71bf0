"""Records as the rows of an Arrow table, and back."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from dse.design import RESOURCES, Design, Label, Point, Status
from dse.run_key import Limits, ToolId
from dse.target import Flow
from storage.records import OWN_RUN, Context, Record

STORED_RESOURCES = (*RESOURCES, "URAM")
LARGEST_COUNT = 2**63 - 1

SCHEMA = pa.schema(
    [
        ("kernel", pa.string()),
        ("kernel_digest", pa.string()),
        ("flow", pa.string()),
        ("tool", pa.string()),
        ("tool_version", pa.string()),
        ("tool_settings", pa.string()),
        ("part", pa.string()),
        ("clock_ns", pa.float64()),
        ("simulated", pa.bool_()),
        ("point", pa.string()),
        ("status", pa.string()),
        ("latency_cycles", pa.int64()),
        *[(f"utilization_{resource}", pa.float64()) for resource in STORED_RESOURCES],
        *[(f"resources_{resource}", pa.int64()) for resource in STORED_RESOURCES],
        ("interval_cycles", pa.int64()),
        ("estimated_clock_ns", pa.float64()),
        ("missed_clock", pa.bool_()),
        ("run_seconds", pa.float64()),
        ("out_of_memory", pa.bool_()),
        ("reason", pa.string()),
        ("timeout_seconds", pa.float64()),
        ("memory_gb", pa.float64()),
        ("origin", pa.string()),
        ("id", pa.string()),
        ("stored_at", pa.timestamp("us", "UTC")),
    ]
)
CONTEXT_COLUMNS = ["kernel_digest", "flow", "tool", "tool_version", "tool_settings", "part", "clock_ns"]

_point_text = json.JSONEncoder(separators=(",", ":")).encode


def to_table(kernel: str, records: Sequence[Record]) -> pa.Table:
    columns = list(zip(*(_row(kernel, record) for record in records), strict=True)) or [()] * len(SCHEMA)
    return pa.table([_array(values, field.type) for values, field in zip(columns, SCHEMA, strict=True)], SCHEMA.names)


def _row(kernel: str, record: Record) -> tuple[Any, ...]:
    context, label = record.context, record.label
    return (
        kernel,
        *context_values(context),
        label.simulated or context.tool.simulated,
        _point_text(dict(record.design.point)),
        label.status.value,
        label.latency_cycles,
        *map(label.utilization.get, STORED_RESOURCES),
        *map(label.resources.get, STORED_RESOURCES),
        label.interval_cycles,
        label.estimated_clock_ns,
        label.missed_clock,
        label.run_seconds,
        label.out_of_memory,
        label.reason,
        record.limits and record.limits.timeout_seconds,
        record.limits and record.limits.memory_gb,
        record.origin,
        record.id,
        record.stored_us,
    )


def _array(values: Sequence[Any], kind: pa.DataType) -> pa.Array:
    """A column. A costly result is not lost over a count past 64 bits, or a log line that is not Unicode."""
    try:
        return pa.array(values, kind)
    except OverflowError:
        return pa.array([value and min(value, LARGEST_COUNT) for value in values], kind)
    except UnicodeEncodeError:
        return pa.array([value and storable(value) for value in values], kind)


def storable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()


def context_values(context: Context) -> tuple[Any, ...]:
    """A context in the order of CONTEXT_COLUMNS."""
    tool = context.tool
    return (
        context.kernel_digest,
        str(context.flow),
        tool.name,
        tool.version,
        storable(tool.settings),
        context.part,
        float(context.clock_ns),
    )


def context_of(table: pa.Table) -> Context:
    """The context of a table's first row."""
    digest, flow, tool, version, settings, part, clock_ns = (table[name][0].as_py() for name in CONTEXT_COLUMNS)
    return Context(digest, Flow(flow), ToolId(tool, version, settings), part, clock_ns)


def points(table: pa.Table) -> list[Point]:
    return json.loads(f"[{','.join(table['point'].to_pylist())}]")


def to_designs(table: pa.Table) -> list[Design]:
    """Works a column at a time, since training reads hundreds of thousands of rows."""
    plain = ("interval_cycles", "estimated_clock_ns", "missed_clock", "run_seconds", "out_of_memory", "reason")
    labels = map(
        Label,
        map({status.value: status for status in Status}.__getitem__, table["status"].to_pylist()),
        table["latency_cycles"].to_pylist(),
        _by_resource(table, "utilization"),
        _by_resource(table, "resources"),
        *(table[name].to_pylist() for name in (*plain, "simulated")),
    )
    return list(map(Design, points(table), labels))


def _by_resource(table: pa.Table, prefix: str) -> list[dict[str, Any]]:
    figures: list[dict[str, Any]] = [{} for _ in range(len(table))]
    for resource in STORED_RESOURCES:
        column = table[f"{prefix}_{resource}"]
        if column.null_count < len(column):
            for known, value in zip(figures, column.to_pylist(), strict=True):
                if value is not None:
                    known[resource] = value
    return figures


def to_records(context: Context, table: pa.Table) -> list[Record]:
    pairs = zip(table["timeout_seconds"].to_pylist(), table["memory_gb"].to_pylist(), strict=True)
    limits = [None if seconds is None else Limits(seconds, memory_gb) for seconds, memory_gb in pairs]
    origins, ids, times = table["origin"], table["id"], table["stored_at"].cast(pa.int64())
    fields = zip(to_designs(table), limits, origins.to_pylist(), ids.to_pylist(), times.to_pylist(), strict=True)
    return [Record(context, *values) for values in fields]


def take(table: pa.Table, indices: Sequence[int]) -> pa.Table:
    return table if len(indices) == len(table) else table.take(pa.array(indices, pa.int64()))


def union(tables: Sequence[pa.Table]) -> pa.Table:
    """Each run once, oldest first. A merge that was cut short leaves a run in two files."""
    table = pa.concat_tables(tables) if tables else SCHEMA.empty_table()
    if len(tables) < 2:
        return table
    table = table.sort_by("stored_at")
    distinct = pc.unique(table["id"])
    return table if len(distinct) == len(table) else table.take(pc.index_in(distinct, table["id"].combine_chunks()))


def groups(table: pa.Table, columns: Sequence[str]) -> Iterator[pa.Table]:
    """Split a table by the values of some columns, keeping the order of the rows."""
    members: dict[tuple[Any, ...], list[int]] = {}
    varying = [table[name].to_pylist() for name in columns if len(pc.unique(table[name])) > 1]
    for index, key in enumerate(zip(*varying, strict=True) if varying else [()] * len(table)):
        members.setdefault(key, []).append(index)
    return (take(table, indices) for indices in members.values())


def without_superseded(table: pa.Table) -> pa.Table:
    """Drop each of our own failed runs whose design was run again in the same context."""
    own = pc.equal(table["origin"], OWN_RUN)
    if not pc.any(pc.and_(own, pc.not_equal(table["status"], Status.OK.value))).as_py():
        return table
    superseded = []
    for runs in groups(table.filter(own), CONTEXT_COLUMNS):
        failed: dict[frozenset[Any], str] = {}
        for run, status, point in zip(runs["id"].to_pylist(), runs["status"].to_pylist(), points(runs), strict=True):
            key = frozenset(point.items())
            if key in failed:
                superseded.append(failed.pop(key))
            if status != Status.OK:
                failed[key] = run
    return without_ids(table, pa.array(superseded, pa.string()))


def without_ids(table: pa.Table, ids: pa.Array) -> pa.Table:
    return table.filter(pc.invert(pc.is_in(table["id"], ids))) if len(ids) else table
