"""The commands. Each returns its exit status."""

from argparse import Namespace
from collections.abc import Iterator
from dataclasses import asdict
from itertools import chain

import dialects
import sse
from dialects._json import dump
from dialects.cli._terminal import Colour, complain, is_terminal, paint, pretty, printable, write

_MOST_PROBED = 1024 * 1024


def assemble(options: Namespace, chunks: Iterator[bytes]) -> int:
    result = dialects.assemble(chunks, options.dialect, check=False, strict=options.strict)
    if options.text:
        text = printable(result.text, keep="\n\t") if is_terminal() else result.text
        if text or result.error is None:
            write(text + "\n")
    elif result.response is not None:
        write(pretty(result.response) + "\n")
    return _verdict(result)


def events(options: Namespace, chunks: Iterator[bytes]) -> int:
    decoder, number = sse.Decoder(), 0
    # Without keeping any content, so as to tell a cut or failed stream of a known dialect.
    assembler = dialects.Assembler(content=False)
    try:
        for chunk in chunks:
            assembler.feed(chunk)
            number = _show(decoder.feed(chunk), number)
    except sse.EventTooLarge as error:
        _show(error.completed, number)
        complain(str(error))
        return 1
    result = assembler.close()
    if number and result.dialect is None and result.error and result.error.raw is None:
        # Any SSE will do here, so only its framing can be wrong.
        if cut := [fault for fault in result.faults if fault.code == "half-event"]:
            complain(cut[0].message)
        return 1 if cut else 0
    if not number and result.error is None:
        complain("the body is one JSON response, not a stream: `sse replay` makes one of it")
        return 1
    return _verdict(result)


def _show(found: list[sse.Event], before: int) -> int:
    lines = []
    for number, event in enumerate(found, before + 1):
        if is_terminal():
            name = event.event + (f" id={event.id}" if event.id else "")
            label = paint(f"{number:4}", Colour.DIM), paint(printable(name), Colour.CYAN)
            lines.append(f"{' '.join(label)} {printable(event.data)}\n")
        else:
            lines.append(
                dump({"event": event.event, "data": event.data, "id": event.id}).decode() + "\n"
            )
    write("".join(lines))
    return before + len(found)


def check(options: Namespace, chunks: Iterator[bytes]) -> int:
    as_json = options.json or not (options.text or is_terminal())
    assembler = dialects.Assembler(options.dialect, strict=options.strict, content=False)
    shown = 0

    def show(result: dialects.Result) -> None:
        nonlocal shown
        for fault in result.faults[shown:]:
            if as_json:
                write((b"," if shown else b'{"faults":[') + dump(asdict(fault)))
            else:
                code = paint(fault.code, Colour.YELLOW)
                write(f"event {fault.event}: {code}: {printable(fault.message)}\n")
            shown += 1

    for chunk in chunks:
        assembler.feed(chunk)
        if assembler.ended:
            break
        show(assembler.snapshot())
    show(result := assembler.close())
    if as_json:
        error = result.error and asdict(result.error)
        rest = dump({"status": result.status, "dialect": result.dialect, "error": error})
        write(b"%b],%b\n" % (b"" if shown else b'{"faults":[', rest[1:]))
    else:
        status = paint(result.status, Colour.RED if result.error else Colour.GREEN)
        write(f"{result.dialect or 'no dialect'}: {status}, faults: {shown}\n")
    return _verdict(result) or int(shown > 0)


def repair(options: Namespace, chunks: Iterator[bytes]) -> int:
    return _relay(dialects.Relay(options.dialect, repair=True, strict=options.strict), chunks)


def replay(options: Namespace, chunks: Iterator[bytes]) -> int:
    result = dialects.assemble(chunks, options.dialect, check=False)
    if result.error is None and result.response and result.dialect:
        try:
            stream = dialects.replay(
                result.response, result.dialect, include_usage=not options.no_usage
            )
        except ValueError as error:
            complain(str(error))
            return 1
        _write_stream(stream)
    return _verdict(result)


def translate(options: Namespace, chunks: Iterator[bytes]) -> int:
    dialect = options.dialect
    read: list[bytes] = []
    # Detect it first, since a translation into the stream's own dialect is a repair.
    probe = dialects.Assembler(content=False)
    while dialect is None and sum(map(len, read)) < _MOST_PROBED and (chunk := next(chunks, None)):
        read.append(chunk)
        probe.feed(chunk)
        dialect = probe.snapshot().dialect
        if probe.ended:
            break
    dialect = dialect or probe.close().dialect
    return _relay(
        dialects.Relay(dialect, to=options.to, strict=options.strict), chain(read, chunks)
    )


def _relay(relay: dialects.Relay, chunks: Iterator[bytes]) -> int:
    for chunk in chunks:
        _write_stream(relay.feed(chunk))
        if relay.ended:
            break
    result = relay.close()
    _write_stream(relay.release())
    for fault in relay.dropped:
        complain(f"event {fault.event}: {fault.code}: {fault.message}", Colour.YELLOW)
    if result.error is None and relay.failure:
        complain(relay.failure.message)
        return 1
    return _verdict(result)


def _write_stream(data: bytes) -> None:
    write(
        printable(data.decode("utf-8", "replace").replace("\r\n", "\n"), keep="\n")
        if is_terminal()
        else data
    )


def _verdict(result: dialects.Result) -> int:
    if result.error is None:
        return 0
    complain(f"{result.status} ({result.error.kind}): {result.error.message}")
    return 1
