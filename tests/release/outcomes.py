"""All that the library makes of some streams. As a script, it pickles that from input to output."""

import pickle
import sys

import dialects

DIALECTS = ("chat", "responses", "anthropic", "gemini")


def outcome(dialect, chunks, target):
    assembler, reader = dialects.Assembler(dialect), dialects.DeltaReader(dialect)
    deltas = []
    for chunk in chunks:
        assembler.feed(chunk)
        deltas += reader.feed(chunk)
    return {
        "result": assembler.close(),
        "deltas": deltas,
        "relayed": _relayed(dialects.Relay(dialect), chunks),
        "repaired": _relayed(dialects.Relay(dialect, repair=True), chunks),
        "translated": _relayed(dialects.Relay(dialect, to=target), chunks),
    }


def _relayed(relay, chunks):
    sent = b"".join(map(relay.feed, chunks))
    relay.close()
    return sent + relay.release()


if __name__ == "__main__":
    jobs = pickle.load(sys.stdin.buffer)
    pickle.dump((dialects.__file__, [outcome(*job) for job in jobs]), sys.stdout.buffer)
