"""A made-up kernel and records of it, and the `dse` command run in this process."""

import sys
from dataclasses import replace

from cluster.cli import app
from dse.design import Design, Label, Status
from dse.kernel.sources import Sources
from dse.run_key import Limits, ToolId
from dse.target import Flow
from storage.records import Context, Record

SOURCES = Sources(
    files=(("inc/n.h", b"#define N 8\r\n"), ("scale.c", b'/* caf\xe9 */\n#include "n.h"\nvoid scale(int a[N]) {}\n')),
    units=("scale.c",),
    top="scale",
    include_dirs=("inc",),
    defines=("WIDE=1",),
)
OTHER_SOURCES = replace(SOURCES, defines=("WIDE=2",))
CONTEXT = Context(SOURCES.digest, Flow.VITIS, ToolId("vitis", "2021.1"), "xcu200-fsgd2104-2-e", 4.0)
FULL_LABEL = Label(
    Status.OK,
    latency_cycles=2**53 + 1,
    utilization={"BRAM": 0.0, "DSP": 1.25, "FF": 0.08, "LUT": 0.12, "URAM": 0.5},
    resources={"BRAM": 0, "DSP": 8550, "LUT": 141868, "URAM": 480},
    interval_cycles=7,
    estimated_clock_ns=4.25,
    missed_clock=True,
    run_seconds=61.5,
    reason="=größer",
)
LIMITS = Limits(600, 8)


def record(number, label=None, limits=LIMITS, **context):
    label = label or Label(Status.OK, 1000 + number, {"LUT": 0.1})
    return Record(replace(CONTEXT, **context), Design({"U": number}, label), limits)


def numbers(db, context=CONTEXT):
    return sorted(found.design.point["U"] for found in db.records(context))


def run_dse(monkeypatch, capsys, *arguments):
    """The exit status, standard output and standard error."""
    monkeypatch.setattr(sys, "argv", ["dse", *map(str, arguments)])
    status = None
    try:
        app.main()
    except SystemExit as end:
        status = end.code
    return (status, *capsys.readouterr())
