"""`feed_dict` on a relay and on a delta reader does what `feed` does with the events' frames."""

import copy

import pytest

import dialects
from dialects.testing.turns import ALL_DIALECTS, Turn, write
from tests.support.relaying import relayed, said

TURN = Turn(["a", "b"], ["c"], [("f", ['{"a"', ":1}"])])
each_source = pytest.mark.parametrize("source", ALL_DIALECTS)


@each_source
@pytest.mark.parametrize("to", [None, *ALL_DIALECTS])
def test_a_relay(source, to):
    stream, relay = write(source, TURN), dialects.Relay(source, to=to)
    events = copy.deepcopy(stream.events)
    sent = b"".join(map(relay.feed_dict, events))
    from_bytes = relayed(stream.data, source, to=to)
    assert (relay.close(), events) == (from_bytes.result, stream.events)
    seen = dialects.assemble(sent + relay.release(), to or source)
    assert (said(seen), seen.faults) == (said(dialects.assemble(from_bytes.data)), [])


@each_source
def test_a_relay_whose_events_stop_early_fails_its_client(source):
    relay = dialects.Relay(source)
    sent = b"".join(map(relay.feed_dict, write(source, TURN).events[:2]))
    assert relay.close().status == "truncated"
    assert dialects.assemble(sent + relay.release(), source, check=False).status == "error"


@each_source
def test_a_delta_reader(source):
    stream, reader = write(source, TURN), dialects.DeltaReader(source)
    deltas = [delta for event in stream.events for delta in reader.feed_dict(event)]
    assert deltas == dialects.DeltaReader(source).feed(stream.data)
    assert reader.close() == dialects.assemble(stream.data)
