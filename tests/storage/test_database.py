import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from dse.design import Design, Label, Status
from dse.errors import InputError
from dse.run_key import Limits, ToolId
from dse.target import Flow, Target
from storage.database import Database
from storage.records import Record
from tests.storage.samples import CONTEXT, FULL_LABEL, LIMITS, OTHER_SOURCES, SOURCES, numbers, record

TIMEOUT, FAILED = Label(Status.TIMEOUT), Label(Status.FAILED)
OUT_OF_MEMORY = Label(Status.FAILED, out_of_memory=True)


def test_a_record_comes_back_as_it_was_stored(db):
    point = {"z": "4", "a": 4, "empty": "", "é": '"quoted"'}
    stored = Record(CONTEXT, Design(point, FULL_LABEL), LIMITS)
    db.add(stored)
    (found,) = Database(db.location).records(CONTEXT)
    assert (found, found.id, found.stored_us) == (stored, stored.id, stored.stored_us)
    assert list(found.design.point.items()) == list(point.items())


def test_an_odd_result_is_kept_rather_than_lost(db):
    db.add(record(1, Label(Status.OK, 10**30, reason="log \udce9")))
    assert db.records(CONTEXT)[0].label == Label(Status.OK, 2**63 - 1, reason="log \\udce9")


def test_reading_creates_nothing(tmp_path):
    db = Database(tmp_path / "absent")
    assert (db.records(CONTEXT), list(db.label_sets(Flow.VITIS)), len(db.to_pandas())) == ([], [], 0)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    "change",
    [
        {"kernel_digest": OTHER_SOURCES.digest},
        {"flow": Flow.MERLIN},
        {"tool": ToolId("command", "2021.1")},
        {"tool": ToolId("vitis", "2022.1")},
        {"tool": ToolId("vitis", None)},
        {"tool": ToolId("vitis", "2021.1", "config_op mul")},
        {"part": "xc7z020clg400-1"},
        {"clock_ns": 5},
    ],
)
def test_every_part_of_the_context_is_in_the_key(db, change):
    db.add_kernel("scale", OTHER_SOURCES)
    db.add(record(1))
    db.add(record(2, **change))
    assert (numbers(db), numbers(db, replace(CONTEXT, **change))) == ([1], [2])


@pytest.mark.parametrize(
    ("label", "limits", "retry_failed", "answers"),
    [
        (FULL_LABEL, Limits(9999, None), True, True),
        (TIMEOUT, Limits(600, None), False, True),
        (TIMEOUT, Limits(601, 8), False, False),
        (TIMEOUT, LIMITS, True, False),
        (OUT_OF_MEMORY, Limits(9999, 8), False, True),
        (OUT_OF_MEMORY, Limits(600, 9), False, False),
        (OUT_OF_MEMORY, Limits(600, None), False, False),
        (FAILED, Limits(9999, None), False, True),
        (Label(Status.REJECTED), LIMITS, True, False),
    ],
)
def test_a_record_answers_until_its_limit_is_raised(label, limits, retry_failed, answers):
    assert record(1, label).answers(limits, retry_failed) is answers


def test_a_failure_gives_way_to_a_later_run_of_its_design(db):
    for stored in (record(1, TIMEOUT), record(2, TIMEOUT), record(1, FAILED), record(1), record(2, clock_ns=5)):
        db.add(stored)
    assert [(r.design.point["U"], r.label.status) for r in db.records(CONTEXT)] == [(2, "timeout"), (1, "ok")]
    assert len(db.to_pandas()) == 3
    assert len(pd.read_parquet(db.location)) == 5


def test_simulated_labels_are_marked_and_never_pass_for_real(db):
    sim = ToolId("sim", "2021.1")
    db.add(record(1, tool=sim))
    assert db.records(replace(CONTEXT, tool=sim))[0].label.simulated
    assert db.records(CONTEXT) == list(db.label_sets(Flow.VITIS)) == []
    assert [labels.simulated for labels in db.label_sets(Flow.VITIS, simulated=True)] == [True]
    with pytest.raises(InputError, match="no real vitis labels"):
        db.recorded(SOURCES.digest, Flow.VITIS, Target())


def test_replay_takes_the_newest_version_for_the_target(db):
    for number, version in enumerate(["2020.2", "2020.10", None]):
        db.add(record(number, tool=ToolId("vitis", version)))
    db.add(record(9, tool=ToolId("vitis", "2025.1"), clock_ns=5))
    target, designs = db.recorded(SOURCES.digest, Flow.VITIS, Target(CONTEXT.part.upper()))
    assert (target, designs) == (Target(tool_version="2020.10"), [record(1).design])
    assert db.recorded(SOURCES.digest, Flow.VITIS, Target(tool_version="2020.2"))[1] == [record(0).design]
    with pytest.raises(InputError, match=r"--clock 3\. It has some for: .*--clock 5 --tool-version 2025\.1"):
        db.recorded(SOURCES.digest, Flow.VITIS, Target(clock_ns=3))


def test_label_sets_split_by_context_and_pick_by_any_name(db):
    db.add_kernel("other", OTHER_SOURCES)
    db.add_new([record(1), record(2, tool=ToolId("vitis", "2022.1")), record(3), record(4, flow=Flow.MERLIN)])
    db.add(record(5, kernel_digest=OTHER_SOURCES.digest))
    db.add_kernel("alias", SOURCES)

    def picked(**filters):
        return sorted((s.name, [d.point["U"] for d in s.designs]) for s in db.label_sets(Flow.VITIS, **filters))

    assert picked() == [("other", [5]), ("scale", [1, 3]), ("scale", [2])]
    assert picked(only=["sc*"], tool_versions=["2022.1"]) == [("scale", [2])]
    assert picked(exclude=["alias"]) == [("other", [5])]
    assert next(db.label_sets(Flow.MERLIN)).sources == SOURCES


def test_files_stay_few_as_results_arrive(db):
    for number in range(300):
        db.add(record(number))
    assert len(list(Path(db.location).rglob("*.parquet"))) < 32
    assert [found.design.point["U"] for found in db.records(CONTEXT)] == list(range(300))


def test_pandas_reads_the_folder_and_the_view_keeps_integers(db):
    db.add(record(1, FULL_LABEL))
    db.add(record(2, TIMEOUT))
    assert sorted(pd.read_parquet(db.location)["status"]) == ["ok", "timeout"]
    view = db.to_pandas(kernels="scale", clock_ns=4)
    assert list(view["point"]) == [{"U": 1}, {"U": 2}]
    assert view["latency_cycles"][0] == FULL_LABEL.latency_cycles
    assert view["latency_cycles"].isna()[1]


def test_merging_takes_only_what_is_new(db, tmp_path):
    home = Database(tmp_path / "home")
    db.add(record(1))
    assert home.merge(db) == 1
    home.add(record(2))
    db.add(record(3))
    assert (home.merge(db), home.merge(db), home.merge(home)) == (1, 0, 0)
    assert (numbers(home), home.sources(SOURCES.digest)) == ([1, 2, 3], SOURCES)


def test_the_module_loads_no_heavy_library():
    check = "import sys, storage.database; print(sorted({'pandas', 'clang', 'torch', 'ray'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True).strip() == "[]"
