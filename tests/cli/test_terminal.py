"""On a terminal the output is for a person, and upstream cannot drive the terminal through it."""

import json
import re
import unicodedata

import pytest

from fuzz import events as e
from tests.cli.running import call, each_command, run, run_on_terminal, terminal
from tests.cli.samples import CHAT, TEXT

OUR_COLOURS = re.compile(r"\x1b\[(?:0|2|3[1236]|1;3[45])m")  # the bold ones are argparse's in 3.14
# Set the title, clear the screen by ESC and by C1, ring, overwrite, and reverse the text.
CODES = "\x1b]0;title\x07\x1b[2J\x9b2J\x7f\x08\u202e"


def raw(event):
    return b"data: %b\n\n" % json.dumps(event, ensure_ascii=False).encode()


HOSTILE = {
    "text": raw(e.delta(role="assistant", content=CODES + "\r") | {"id": CODES, CODES: CODES})
    + e.stream(e.STOP, e.DONE),
    "error": e.frame(e.ROLE) + raw({"error": {"message": CODES + "\r", "code": CODES}}),
    "fields": f": {CODES}\nevent: {CODES}\nid: {CODES}\ndata: {CODES}\n\n".encode() + CHAT.data,
    "block-type": e.stream(e.MESSAGE_START)
    + b"event: content_block_start\n"
    + raw(e.start(0, CODES))
    + e.stream(e.stop(0), e.message_delta(CODES), e.MESSAGE_STOP),
    "body": f"<html>{CODES}".encode(),
    "status": f"HTTP/1.1 500 {CODES}\r\n\r\n".encode(),
    "bare-c1": b": \x9b2J\n\n" + CHAT.data,
}


def assert_harmless(outcome):
    shown = OUR_COLOURS.sub("", outcome.out.decode() + outcome.err)
    assert shown
    assert {c for c in shown if unicodedata.category(c) in ("Cc", "Cf")} == {"\n"}


@each_command
@pytest.mark.parametrize("data", HOSTILE.values(), ids=HOSTILE)
def test_no_control_code_reaches_a_terminal(command, data):
    assert_harmless(run_on_terminal(*command, stdin=data))


@pytest.mark.parametrize("data", HOSTILE.values(), ids=HOSTILE)
def test_nor_through_the_other_forms_of_output(data):
    for command in (["assemble", "--text"], ["check", "--json"], ["translate", "--to", "gemini"]):
        assert_harmless(run_on_terminal(*command, stdin=data))


def test_nor_through_a_files_name():
    assert_harmless(run_on_terminal("assemble", CODES))
    assert_harmless(run_on_terminal("assemble", "one", CODES))


def test_piped_text_is_data_and_stays_as_it_is():
    assert run("assemble", "--text", stdin=HOSTILE["text"]).out.decode() == CODES + "\r\n"


def test_the_response_is_the_same_json_under_its_colours():
    for data in (CHAT.data, HOSTILE["text"]):
        shown = run_on_terminal("assemble", stdin=data).out.decode()
        assert '\x1b[36m"choices"\x1b[0m:' in shown
        assert json.loads(OUR_COLOURS.sub("", shown)) == run("assemble", stdin=data).json
    assert run_on_terminal("assemble", "--text", stdin=CHAT.data).out.decode() == TEXT + "\n"


def test_events_and_check_print_lines():
    data = b"event: tick\nid: 7\ndata: a\n\n"
    assert run_on_terminal("events", stdin=data, NO_COLOR="1").out == b"   1 tick id=7 a\n"
    checked = run_on_terminal("check", stdin=CHAT.data)
    assert checked.out == b"chat: \x1b[32mcomplete\x1b[0m, faults: 0\n"
    assert run_on_terminal("check", "--json", stdin=CHAT.data).json["status"] == "complete"


def test_a_streams_line_ends_are_not_spelled_out():
    shown = run_on_terminal("repair", stdin=CHAT.data.replace(b"\n", b"\r\n"))
    assert shown.out == CHAT.data


@each_command
def test_colour_is_for_a_terminal_that_wants_it(command):
    def has_colour(outcome):
        return "\x1b" in outcome.out.decode() + outcome.err

    cut = b"".join(CHAT.frames[:3])
    assert has_colour(run_on_terminal(*command, stdin=cut))
    assert has_colour(run_on_terminal(*command, stdin=cut, NO_COLOR=""))
    assert not has_colour(run_on_terminal(*command, stdin=cut, NO_COLOR="1"))
    assert not has_colour(run_on_terminal(*command, stdin=cut, TERM="dumb"))
    assert not has_colour(run(*command, stdin=cut))


def test_it_does_not_wait_for_a_stream_to_be_typed(capsys):
    with terminal(bytearray()) as keyboard:
        assert call(["assemble"], keyboard) == 2
    assert "give a FILE" in capsys.readouterr().err
