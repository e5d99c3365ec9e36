import logging
import threading

import pytest

import dialects
from tests.proxies.upstream import PATIENCE


@pytest.fixture(autouse=True)
def no_http_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture(autouse=True)
def nothing_logged_as_an_error(caplog):
    yield
    assert [r.getMessage() for r in caplog.get_records("call") if r.levelno >= logging.ERROR] == []


@pytest.fixture
def stall(monkeypatch):
    """A step for upstream: stay silent until the proxy has written three more keepalives."""
    written, keepalive = threading.Condition(), dialects.Relay.keepalive

    def counted(relay):
        with written:
            written.notify_all()
        return keepalive(relay)

    def step():
        with written:
            assert all(written.wait(PATIENCE) for _ in range(3))

    monkeypatch.setattr(dialects.Relay, "keepalive", counted)
    return step
