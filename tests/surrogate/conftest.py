import pytest

from dse.surrogate.model import load_model
from dse.target import Flow


@pytest.fixture(scope="session")
def bundled():
    return load_model(None, Flow.VITIS)
