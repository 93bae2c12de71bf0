import pytest
from typer.testing import CliRunner

from cluster.cli.app import build_app
from dse.errors import InputError
from tests.space.kernels import matvec

SHOTS = '[{"point": {}, "latency_cycles": 100}]'


@pytest.mark.parametrize(
    ("output", "message"),
    [
        ("--out k.c", "ends in .json or .csv"),
        ("--out ./shots.json", "is an input"),
        ("--save-model k.c", "is an input"),
    ],
)
def test_predictions_never_replace_an_input(output, message, write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    kernel, shots = write(matvec(), "k.c"), write(SHOTS, "shots.json")
    arguments = f"predict k.c --designs shots.json --shots shots.json {output}".split()
    with pytest.raises(InputError, match=message):
        CliRunner().invoke(build_app(), arguments, catch_exceptions=False)
    assert (kernel.read_text(), shots.read_text()) == (matvec(), SHOTS)
