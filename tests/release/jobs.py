"""What a program can have the library do with a stream, through public names alone.

A job takes the `dialects` package, today's or the release's, and a `Stream`. It yields each of its
variants as a name and a function that runs it.
"""

from dataclasses import asdict, replace
from functools import partial

from tests.release.streams import frames


def reading(library, stream):
    yield "assembled", partial(_assembled, library, stream)
    yield "forwarded", partial(_relayed, library, stream)
    yield "forwarded-renamed", partial(_relayed, library, stream, model="alias", drop_usage=True)


def repair(library, stream):
    run = partial(_relayed, library, stream, repair=True)
    yield "plain", run
    yield "in-one-chunk", partial(run, chunks=[stream.data])
    yield "renamed", partial(run, model="alias", drop_usage=True)


def replay(library, stream):
    def run(**options):
        sent = library.replay(stream.response, stream.dialect, **options)
        return {"sent": sent, "dialect": stream.dialect}

    if stream.response is not None:
        yield "whole", run
        yield "pieces", partial(run, piece=23 if stream.is_recorded else 2)
        yield "without-usage", partial(run, include_usage=False)


def translation(library, stream):
    def whole(to):
        return {"response": library.translate(stream.response, stream.dialect, to=to)}

    run = partial(_relayed, library, stream)
    renamed = partial(run, model="alias", drop_usage=True, input_tokens=7)
    yield from _to_targets(stream, "plain", run)
    yield from _to_targets(stream, "signatures", partial(run, carry_signatures=True))
    yield from _to_targets(stream, "renamed", renamed)
    if stream.response is not None:
        yield from _to_targets(stream, "whole", whole)


def editing(library, stream):
    edit = library.edit
    editors = {
        "unchanged": edit.Editor,
        "redact": lambda: edit.Redact(stream.phrases),
        "remove-call": lambda: edit.ReviewCalls(_remove_first_call()),
        "change-call": lambda: edit.ReviewCalls(_change_call),
        "think-tags": edit.ThinkTags,
        "think-opened": lambda: edit.ThinkTags(opened=True),
        "add-call": lambda: _adding_editor(library),
    }
    for name, editor in editors.items():
        run = partial(_relayed, library, stream, editor=editor)
        yield name, run
        yield from _to_targets(stream, name, run)
    signed = partial(_relayed, library, stream, editor=editors["redact"], carry_signatures=True)
    yield from _to_targets(stream, "redact-signatures", signed)


def stopping(library, stream):
    whole = frames(stream.data)
    half = whole[: (len(whole) + 1) // 2]
    run = partial(_relayed, library, stream, chunks=half, stop="(Stopped.)")
    redacted = partial(run, editor=lambda: library.edit.Redact(stream.phrases))
    yield "forwarded", run
    yield "repaired", partial(run, repair=True)
    yield "without-text", partial(run, repair=True, stop="")
    yield "redact", redacted
    yield from _to_targets(stream, "plain", run)
    yield from _to_targets(stream, "redact", redacted)


def writer(library, stream):
    def run(to):
        reader, writer = library.DeltaReader(stream.dialect), library.Writer(to, model="toy")
        sent = b"".join(map(writer.feed, reader.feed(stream.data)))
        return {"sent": sent + writer.close(), "dialect": to}

    yield from _to_targets(stream, "deltas", run)


JOBS = {
    job.__name__: job for job in (reading, repair, replay, translation, editing, stopping, writer)
}


def outputs(job, library, stream):
    """What each variant gave. Bytes for a client are under "sent", in the given "dialect"."""
    found = {}
    for variant, run in JOBS[job](library, stream):
        try:
            found[variant] = run()
        except Exception as error:  # compared too, so that one crash hides no other stream
            found[variant] = {"raised": type(error).__name__, "message": str(error)}
    return found


def _to_targets(stream, variant, run):
    for target in stream.targets(variant):
        yield f"{variant}>{target}", partial(run, to=target)


def _assembled(library, stream):
    assembler, reader = library.Assembler(stream.dialect), library.DeltaReader(stream.dialect)
    deltas = []
    for chunk in stream.chunks:
        assembler.feed(chunk)
        deltas += map(repr, reader.feed(chunk))
    result = assembler.close()
    without_wording = {
        "error": result.error and result.error.kind,
        "faults": sorted(fault.code for fault in result.faults),
    }
    return asdict(result) | without_wording | {"deltas": deltas}


def _relayed(library, stream, *, chunks=None, editor=None, stop=None, **options):
    relay = library.Relay(stream.dialect, edit=editor and [editor()], **options)
    sent = b"".join(map(relay.feed, chunks or stream.chunks))
    if stop is not None:
        relay.stop(stop)
    upstream = relay.close()
    return {
        "sent": sent + relay.release(),
        "dialect": options.get("to", stream.dialect),
        "upstream": upstream.status,
        "failure": relay.failure and relay.failure.kind,
        "dropped": sorted(fault.code for fault in relay.dropped),
    }


def _remove_first_call():
    seen = []

    def decide(call):
        seen.append(call)
        return call if len(seen) > 1 else None

    return decide


def _change_call(call):
    return replace(call, name="reviewed", arguments='{"approved": true}')


def _adding_editor(library):
    class Adding(library.edit.Editor):
        def close(self):
            yield library.Text(" One more thing.")
            yield library.ToolCallStart(-1, None, "added")
            yield library.ToolCallArguments(-1, '{"a": 1}')

    return Adding()
