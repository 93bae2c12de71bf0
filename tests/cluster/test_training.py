import json
import os
import signal
from contextlib import suppress

import psutil
import pytest
import torch
from torch.nn.utils import parameters_to_vector
from typer.testing import CliRunner

from cluster.cli.app import build_app
from cluster.training import Placement, train
from dse.errors import SetupError
from dse.surrogate.model import load_model
from dse.target import Flow
from tests.surrogate.samples import fill_database, plan

pytestmark = pytest.mark.usefixtures("ray_cluster")


def weights(model):
    return parameters_to_vector(model.members.parameters())


def test_one_worker_that_is_killed_ends_with_the_weights_of_two_that_keep_to_loopback(tmp_path):
    """One test, since each start of Ray Train takes many seconds."""
    steps = plan(iterations=90, tasks_per_step=3, validations=3)
    killed, resumed_at, addresses = [], [], set()

    def kill_once(news):
        if not killed and news["iteration"] > 35:
            killed.append(news["pid"])
            os.kill(news["pid"], signal.SIGKILL)
        elif killed and news["pid"] != killed[0]:
            resumed_at.append(news["iteration"])

    def note_ports(news):
        with suppress(psutil.NoSuchProcess):
            addresses.update(c.laddr.ip for c in psutil.Process(news["pid"]).net_connections() if c.status == "LISTEN")

    one = train(steps, Placement(tmp_path, workers=1), kill_once)
    two = train(steps, Placement(tmp_path, workers=2), note_ports)
    assert resumed_at[0] > 30
    assert (weights(one) - weights(steps.model)).abs().max() > 0.01
    assert torch.allclose(weights(one), weights(two), atol=1e-5)
    assert addresses
    assert addresses <= {"127.0.0.1", "::ffff:127.0.0.1"}
    assert not list(tmp_path.iterdir())


def test_the_command_goes_on_from_the_bundled_model_until_its_time_limit(tmp_path):
    fill_database(tmp_path / "db")
    options = ["--from-bundled", "--exclude", "mix", "--time-limit", "0", "--workers", "1", "--json"]
    arguments = ["train", "--flow", "vitis", "--db", str(tmp_path / "db"), "--out", str(tmp_path / "mine"), *options]
    facts = json.loads(CliRunner().invoke(build_app(), arguments, catch_exceptions=False).stdout)
    assert facts["iterations"] == 1
    assert "gain" in facts["kernels"]
    assert "mix" not in facts["kernels"]
    change = weights(load_model(tmp_path / "mine", Flow.VITIS)) - weights(load_model(None, Flow.VITIS))
    assert 0 < change.abs().max() < 0.01


def test_evaluate_trains_a_model_each_way(tmp_path, monkeypatch):
    monkeypatch.setattr("cluster.evaluation.train_with_progress", lambda title, plan, placement: plan.train_here())
    fill_database(tmp_path / "db")
    options = ["--test", "gain", "--iterations", "2", "--draws", "1", "--workers", "1", "--json"]
    arguments = ["evaluate", "--flow", "vitis", "--db", str(tmp_path / "db"), "--out", str(tmp_path), *options]
    summary = json.loads(CliRunner().invoke(build_app(), arguments, catch_exceptions=False).stdout)
    assert list(summary["results"]) == ["unadapted", "fine-tuned", "MAML"]
    assert all("gain" not in load_model(path, Flow.VITIS).facts["kernels"].values() for path in summary["models"])


def test_more_workers_than_cpus_are_refused_at_once(tmp_path):
    with pytest.raises(SetupError, match=r"needs 3 CPU.* has 2"):
        train(plan(), Placement(tmp_path, workers=3))
