"""How a case is written down."""

from fuzz import events as e

CASES = []


def case(name, events, status="complete", faults=(), **expect):
    expect |= {"status": status, "faults": list(faults)}
    CASES.append((name, name.partition("-")[0], e.frames(*events), expect))


def calls(*inputs):
    return [{"arguments": input} for input in inputs]


A, B = {"a": 1}, {"b": 2}
MESSAGE = "choices.0.message"
