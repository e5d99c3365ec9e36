"""Drive the product over one input, and put what it says in a form that can be compared."""

import random
import zlib
from collections import defaultdict
from contextlib import contextmanager
from dataclasses import dataclass, field
from unittest import mock

import dialects
import sse
from fuzz import reference


def dice_for(data):
    return random.Random(zlib.crc32(data))


def chunks_of(data, dice):
    """Mostly one event per chunk, as in life, with some cuts anywhere."""
    if dice.random() < 0.3:
        return reference.cut(data, [dice.randrange(10**6) for _ in range(dice.randrange(9))])
    frames = map(bytes, sse.split(data))
    cuts = [[], [], [], [], [], [dice.randrange(10**6)], [-2]]
    return [piece for frame in frames for piece in reference.cut(frame, dice.choice(cuts))]


@contextmanager
def same_random_ids(seed):
    """A stream with no id gets random ids for its calls. Two runs must draw the same ones."""
    with mock.patch("os.urandom", random.Random(seed).randbytes):
        yield


def codes_of(faults):
    return {fault.code for fault in faults}


def assembled(chunks, dialect=None, **options):
    result = dialects.assemble(chunks, dialect, check=False, **options)
    assert "internal-error" not in codes_of(result.faults), result.faults
    return result


@dataclass
class Relayed:
    sent: bytes
    result: dialects.Result
    failure: dialects.Failure | None
    dropped: set[str]


def relayed(chunks, dialect, **options):
    with same_random_ids(zlib.crc32(b"".join(chunks))):
        relay = dialects.Relay(dialect, **options)
        sent = b"".join([relay.feed(chunk) for chunk in chunks])
        result = relay.close()
        sent += relay.release()
    assert "internal-error" not in codes_of(result.faults), result.faults
    return Relayed(sent, result, relay.failure, codes_of(relay.dropped))


def deltas_of(chunks, dialect):
    reader = dialects.DeltaReader(dialect)
    with same_random_ids(0):
        deltas = [delta for chunk in chunks for delta in reader.feed(chunk)]
        reader.close()
    return deltas + reader.remaining


@dataclass
class Answer:
    """What one choice said, in order."""

    text: str = ""
    reasoning: str = ""
    refusal: str = ""
    calls: list[list[str]] = field(default_factory=list)
    """Each is a name, and arguments as `canonical` spells them."""


def answer_in(result):
    calls = [[call.name, reference.canonical(call.arguments)] for call in result.tool_calls]
    return Answer(result.text, result.reasoning, result.refusal, calls)


def answers_in(deltas):
    """The answer of each choice that said anything."""
    answers = defaultdict(Answer)
    for delta in deltas:
        answer = answers[delta.choice]
        match delta:
            case dialects.Text(text):
                answer.text += text
            case dialects.Reasoning(text):
                answer.reasoning += text
            case dialects.Refusal(text):
                answer.refusal += text
            case dialects.ToolCallStart(index, _, name):
                assert index == len(answer.calls), "calls are not counted from 0"
                answer.calls.append([name, ""])
            case dialects.ToolCallArguments(index, text):
                answer.calls[index][1] += text
    for call in (call for answer in answers.values() for call in answer.calls):
        call[1] = reference.canonical(call[1])
    return dict(answers)
