"""The commands. Each returns its exit status."""

from argparse import Namespace
from collections.abc import Iterable
from dataclasses import asdict
from itertools import chain

import dialects
import sse
from dialects._framing.binary import is_binary
from dialects.cli._binary import BinaryDecoder
from dialects.cli._capture import Capture
from dialects.cli._terminal import (
    Colour,
    compact,
    complain,
    is_terminal,
    paint,
    pretty,
    printable,
    write,
)
from dialects.edit import Editor, ThinkTags
from sse._chunks import MAX_EVENT_SIZE

# Faults to warn of: the stream counts as complete, but its text may lack some, or have another's.
_DOUBTS = ("invalid-utf8", "doubtful-ending", "late-delta")


def assemble(options: Namespace, capture: Capture) -> int:
    result = dialects.assemble(capture.chunks, options.dialect, check=False, strict=options.strict)
    if options.text:
        text = printable(result.text, keep="\n\t") if is_terminal() else result.text
        if text or result.error is None:
            write(text + "\n")
    elif result.response is not None:
        write(pretty(result.response) + "\n")
    for fault in result.faults:
        if fault.code in _DOUBTS:
            _warn_of(fault)
    return _verdict(result)


def events(options: Namespace, capture: Capture) -> int:
    first, number = next(capture.chunks, b""), 0
    decoder = BinaryDecoder() if is_binary(first) else sse.Decoder()
    # Only to tell whether a stream of a known dialect was cut or has failed.
    assembler = dialects.Assembler(content=False)
    try:
        for chunk in chain([first], capture.chunks):
            assembler.feed(chunk)
            number = _show(decoder.feed(chunk), number)
    except sse.EventTooLarge as error:
        _show(error.completed, number)
        complain(str(error))
        return 1
    result = assembler.close()
    failure = result.error
    if number and not result.dialect and failure and not _has_failed(failure, is_binary(first)):
        # This command accepts SSE of no known dialect, so only a cut event is an error.
        if cut := [fault for fault in result.faults if fault.code == "half-event"]:
            complain(cut[0].message)
        return 1 if cut else 0
    if not number and result.error is None:
        complain("the body is one JSON response, not a stream: `sse replay` makes one of it")
        return 1
    return _verdict(result)


def _has_failed(error: dialects.Failure, binary: bool) -> bool:
    """Whether upstream reported a failure, or a binary frame was corrupt or too large."""
    return error.raw is not None or (binary and error.kind in ("malformed", "limit"))


def _show(found: list[sse.Event], before: int) -> int:
    lines, is_for_a_person = [], is_terminal()
    for number, event in enumerate(found, before + 1):
        if is_for_a_person:
            name = event.event + (f" id={event.id}" if event.id else "")
            label = paint(f"{number:4}", Colour.DIM), paint(printable(name), Colour.CYAN)
            lines.append(f"{' '.join(label)} {printable(event.data)}\n")
        else:
            fields = {"event": event.event, "data": event.data, "id": event.id}
            lines.append(compact(fields) + "\n")
    write("".join(lines))
    return before + len(found)


def check(options: Namespace, capture: Capture) -> int:
    as_json = options.json or not (options.text or is_terminal())
    assembler = dialects.Assembler(options.dialect, strict=options.strict, content=False)
    shown = 0

    def show(faults: Iterable[dialects.Fault]) -> None:
        nonlocal shown
        for fault in list(faults)[shown:]:
            if as_json:
                write(("," if shown else '{"faults":[') + compact(asdict(fault)))
            else:
                code = paint(fault.code, Colour.YELLOW)
                write(f"event {fault.event}: {code}: {printable(fault.message)}\n")
            shown += 1

    for chunk in capture.chunks:
        assembler.feed(chunk)
        # Not from `snapshot()`, whose cost grows with what is held.
        show(assembler._stream.faults.found.values())
        if assembler.ended:
            break
    result = assembler.close()
    show(result.faults)
    if as_json:
        error = result.error and asdict(result.error)
        rest = compact({"status": result.status, "dialect": result.dialect, "error": error})
        write(("" if shown else '{"faults":[') + f"],{rest[1:]}\n")
    else:
        status = paint(result.status, Colour.RED if result.error else Colour.GREEN)
        write(f"{result.dialect or 'no dialect'}: {status}, faults: {shown}\n")
    if capture.excused:
        excused = ", ".join(sorted(capture.excused))
        note = "counted" if options.strict else "not counted, as saving may have caused it"
        complain(f"{note}: {excused}", Colour.YELLOW)
    return _verdict(result) or int(shown > 0 or (options.strict and bool(capture.excused)))


def repair(options: Namespace, capture: Capture) -> int:
    relay = dialects.Relay(
        options.dialect, repair=True, edit=_editors(options), strict=options.strict
    )
    return _relay(relay, capture.chunks)


def replay(options: Namespace, capture: Capture) -> int:
    result = dialects.assemble(capture.chunks, options.dialect, check=False)
    if result.error is None and result.response and result.dialect:
        try:
            stream = dialects.replay(
                result.response,
                result.dialect,
                include_usage=not options.no_usage,
                piece=options.piece,
            )
        except ValueError as error:
            complain(str(error))
            return 1
        _write_stream(stream)
    return _verdict(result)


def translate(options: Namespace, capture: Capture) -> int:
    # The dialect must be known first, since a translation into the stream's own is a repair.
    dialect, read = (options.dialect, []) if options.dialect else _detect(capture.chunks)
    relay = dialects.Relay(dialect, to=options.to, edit=_editors(options), strict=options.strict)
    return _relay(relay, chain(read, capture.chunks))


def _editors(options: Namespace) -> list[Editor] | None:
    return [*([ThinkTags()] if options.think_tags else ()), *options.redact] or None


def _detect(chunks: Iterable[bytes]) -> tuple[str | None, list[bytes]]:
    """The dialect, and the chunks that it took to tell."""
    probe, read, size = dialects.Assembler(content=False), [], 0
    for chunk in chunks:
        probe.feed(chunk)
        read.append(chunk)
        size += len(chunk)
        if probe.ended or probe.snapshot().dialect or size > MAX_EVENT_SIZE:
            break
    return probe.close().dialect, read


def _relay(relay: dialects.Relay, chunks: Iterable[bytes]) -> int:
    for chunk in chunks:
        _write_stream(relay.feed(chunk))
        if relay.ended:
            break
    result = relay.close()
    _write_stream(relay.release())
    for fault in relay.dropped:
        _warn_of(fault)
    if result.error is None and relay.failure:
        complain(relay.failure.message)
        return 1
    return _verdict(result)


def _write_stream(data: bytes) -> None:
    if not is_terminal():
        write(data)
    elif is_binary(data):  # a relay gives only whole frames
        for event in BinaryDecoder().feed(data):
            write(f"{paint(printable(event.event), Colour.CYAN)} {printable(event.data)}\n")
    else:
        lines = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        write(printable(lines.decode("utf-8", "replace"), keep="\n"))


def _warn_of(fault: dialects.Fault) -> None:
    complain(f"event {fault.event}: {fault.code}: {fault.message}", Colour.YELLOW)


def _verdict(result: dialects.Result) -> int:
    if result.error is None:
        return 0
    complain(f"{result.status} ({result.error.kind}): {result.error.message}")
    return 1
