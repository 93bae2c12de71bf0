import json

import pytest

from dse.errors import InputError
from dse.run_key import ToolId
from dse.search.objective import Objective
from dse.search.record import RECORD_NAME, SearchRecord, read_record, write_record
from dse.search.settings import SearchSettings, StopRule
from dse.target import Target
from tests.search import toy


@pytest.fixture(scope="module")
def record(whole):
    space = whole.space
    return SearchRecord(
        sources=space.kernel.sources.with_files({"notes.h": b"/* \xff\xfe */\r\n"}),
        flow=space.flow,
        space_size=space.size,
        knobs={knob.name: knob.options for knob in space.listed_knobs},
        target=Target(),
        tool=ToolId("sim"),
        model="bundled",
        objective=Objective(),
        settings=SearchSettings(),
        stop_rule=StopRule(),
        runs=toy.search(whole, 8).history.runs,
        best=1,
    )


def test_a_record_comes_back_as_it_was_written(record, whole, tmp_path):
    write_record(record, tmp_path)
    again = read_record(tmp_path)
    assert again == record == read_record(tmp_path / RECORD_NAME)
    assert (again.tool_runs, again.simulated, again.build_space().size) == (8, True, whole.size)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 2, "runs": "other"}, "format version 2 is newer"),
        ({"best": 8}, "there is no run 8"),
        ({"flow": "verilog"}, "damaged at flow"),
    ],
)
def test_a_changed_record_is_refused(record, tmp_path, change, message):
    (tmp_path / RECORD_NAME).write_text(json.dumps(json.loads(record.model_dump_json()) | change))
    with pytest.raises(InputError, match=message):
        read_record(tmp_path)


@pytest.mark.parametrize("text", [None, "", "[]", "{}", '{"format_version": 1, "sour'])
def test_what_is_no_record_is_refused(tmp_path, text):
    if text is not None:
        (tmp_path / RECORD_NAME).write_text(text)
    with pytest.raises(InputError, match="give a folder that `dse explore` wrote"):
        read_record(tmp_path)
