"""Run a whole stream through a relay, as a proxy would."""

from dataclasses import dataclass

import dialects


@dataclass
class Relayed:
    early: list[bytes]  # what each chunk gave
    ending: bytes
    result: dialects.Result
    relay: dialects.Relay

    @property
    def data(self):
        return b"".join(self.early) + self.ending


def relayed(chunks, dialect, **options):
    relay = dialects.Relay(dialect, **options)
    early = [relay.feed(chunk) for chunk in ([chunks] if type(chunks) is bytes else chunks)]
    result = relay.close()
    return Relayed(early, relay.release(), result, relay)


def said(result):
    calls = [(call.id, call.name, call.input) for call in result.tool_calls]
    return result.text, result.reasoning, calls, result.finish_reason


def counts(usage):
    return usage.input_tokens, usage.output_tokens, usage.cache_read_tokens, usage.reasoning_tokens


def codes(faults):
    return [fault.code for fault in faults]


def lost_content(out):
    """The codes in `dropped`, less the one for usage, which most short test streams lack."""
    return [code for code in codes(out.relay.dropped) if code != "dropped-usage"]
