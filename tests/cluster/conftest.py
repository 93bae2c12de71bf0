"""The Ray that the tests share, since starting one takes seconds."""

import pytest

from cluster.runtime import connect


@pytest.fixture(scope="session")
def ray_cluster():
    """An embedded Ray with two CPUs. Its workers can import the tests' modules, as `tests.cluster.NAME`."""
    with connect(cpus=2):
        yield
