import uuid
from functools import partial

import pytest

from storage.database import Database
from tests.storage import s3_server
from tests.storage.samples import SOURCES, run_dse


@pytest.fixture(scope="session")
def s3_endpoint(tmp_path_factory):
    with s3_server.running(tmp_path_factory.mktemp("s3")) as endpoint:
        yield endpoint


@pytest.fixture
def s3_location(s3_endpoint, monkeypatch):
    for name, value in s3_server.client_environment(s3_endpoint).items():
        monkeypatch.setenv(name, value)
    return f"s3://{s3_server.BUCKET}/{uuid.uuid4().hex}/db"


@pytest.fixture(params=["folder", "s3"])
def any_location(request, tmp_path):
    return str(tmp_path / "db") if request.param == "folder" else request.getfixturevalue("s3_location")


@pytest.fixture
def db(tmp_path):
    """A database that knows the sample kernel as `scale`."""
    database = Database(tmp_path / "db")
    database.add_kernel("scale", SOURCES)
    return database


@pytest.fixture
def dse(monkeypatch, capsys):
    return partial(run_dse, monkeypatch, capsys)
