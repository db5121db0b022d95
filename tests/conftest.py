import signal

import pytest

from milp_score import heuristics
from tests.cases import pairing_always, simplices_first


@pytest.fixture
def cold(monkeypatch):
    """Switch the heuristics off, so that an engine has to find the optimum as well as prove it."""
    monkeypatch.setattr(heuristics, "warm_start", lambda *_: None)
    monkeypatch.setattr(heuristics, "improvements", lambda run: iter(()))


@pytest.fixture
def paired():
    with pairing_always():
        yield


@pytest.fixture
def by_simplices():
    with simplices_first():
        yield


@pytest.fixture(autouse=True, scope="session")
def _ctrl_c():
    """A shell starts a background job with Ctrl-C ignored, and some tests press it."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
