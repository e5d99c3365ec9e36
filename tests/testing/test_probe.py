"""Sound proxies pass, each bug is caught, and a finding is small and can be read."""

import itertools

import pytest

import dialects
from dialects import edit
from dialects._registry import NAMES
from dialects.testing import probe
from tests.testing import bugs, proxies
from tests.testing.bugs import BUGGY
from tests.testing.proxies import SOUND, relaying

each_dialect = pytest.mark.parametrize("dialect", NAMES)

MODES = {
    "plain": dict,
    "repair": lambda: {"repair": True},
    "alias": lambda: {"model": "alias"},
    "strict": lambda: {"strict": True},
    "no-content": lambda: {"content": False},
    "idle-editor": lambda: {"edit": [edit.Editor()]},
    "editors-with-no-match": lambda: {
        "edit": [edit.ThinkTags(), edit.Redact(r"sk-\w{20,}"), edit.ReviewCalls(lambda call: call)]
    },
}


def findings_of(report, scenario):
    return [finding for finding in report.findings if finding.scenario == scenario]


@pytest.mark.sampled(2)
@each_dialect
def test_a_byte_pipe_passes(dialect):
    report = probe(proxies.pipe, dialects.get(dialect))
    assert report.passed and report and report.findings == []
    assert str(report) == f"All {len(report.scenarios)} scenarios passed ({dialect})."


@pytest.mark.sampled(4)
@each_dialect
@pytest.mark.parametrize("mode", MODES)
def test_a_relay_passes(dialect, mode):
    report = probe(relaying(dialect, MODES[mode]), dialect)
    assert report.passed, str(report)


@pytest.mark.sampled(3)
@pytest.mark.parametrize(("dialect", "to"), list(itertools.permutations(NAMES, 2)))
@pytest.mark.parametrize("options", [{}, {"carry_signatures": True, "input_tokens": 9}], ids=len)
def test_a_translation_passes(dialect, to, options):
    report = probe(relaying(dialect, lambda: {"to": to, **options}), dialect, to=to)
    assert report.passed, str(report)


@pytest.mark.sampled(3)
@pytest.mark.parametrize("dialect", ["chat", "responses", "anthropic", "gemini", "completions"])
@pytest.mark.parametrize("number", range(len(SOUND)))
def test_a_proxy_may_change_what_no_client_loses_by(dialect, number):
    report = probe(SOUND[number], dialect)
    assert report.passed, str(report)


@pytest.mark.sampled(1)
@pytest.mark.parametrize("dialect", ["bedrock", "bedrock-invoke"])
def test_a_proxy_may_write_binary_frames_anew(dialect):
    respells = proxies.rewriting_binary(dialect, lambda event: [event])
    report = probe(lambda chunks: proxies.rechunks(respells(chunks)), dialect)
    assert report.passed, str(report)


@pytest.mark.sampled(2)
@each_dialect
@pytest.mark.parametrize("upstream", [None, "anthropic"], ids=["own", "translated"])
def test_keepalives_at_any_moment_pass(dialect, upstream):
    proxy = relaying(upstream or dialect, lambda: {"to": upstream and dialect}, keepalives=True)
    report = probe(proxy, upstream or dialect, to=dialect)
    assert report.passed, str(report)


@pytest.mark.sampled(2)
@each_dialect
def test_every_scenario_can_be_shrunk(dialect):
    report = probe(lambda chunks: 1 / 0, dialect)
    assert [finding.scenario for finding in report.findings] == report.scenarios


@pytest.mark.sampled(8)
@pytest.mark.parametrize("name", BUGGY)
def test_a_bug_is_caught(name):
    proxy, dialect, scenario, words = BUGGY[name]
    report = probe(proxy, dialect)
    assert not report.passed and not report
    assert any(words in finding.message for finding in findings_of(report, scenario)), str(report)


@pytest.mark.sampled(2)
@each_dialect
def test_a_translation_with_an_idle_editor_passes(dialect):
    to = "anthropic" if dialect == "chat" else "chat"
    report = probe(relaying(dialect, lambda: {"to": to, "edit": [edit.Editor()]}), dialect, to=to)
    assert report.passed, str(report)


def test_a_bug_in_a_translation_is_caught():
    translates = relaying("anthropic", lambda: {"to": "chat"})
    report = probe(lambda c: bugs.drops_repeats(translates(c)), "anthropic", to="chat")
    assert "repeated-tokens" in {finding.scenario for finding in report.findings}
    assert "(anthropic to chat)" in str(report)


def test_a_proxy_that_does_not_translate_fails():
    assert findings_of(probe(proxies.pipe, "chat", to="anthropic"), "plain")


def test_a_finding_has_the_one_token_and_the_one_cut_that_reproduce_it():
    report = probe(bugs.replaces_half_characters, "chat")
    assert {finding.scenario for finding in report.findings} == {"split-character", "byte-by-byte"}
    for finding in report.findings:
        direct = dialects.assemble(finding.chunks)
        proxied = dialects.assemble(bugs.replaces_half_characters(finding.chunks))
        assert repr(direct.text) in finding.message and repr(proxied.text) in finding.message
        assert direct.text != proxied.text and len(direct.text) < 6
        assert sum(not chunk.endswith(b"\n\n") for chunk in finding.chunks) == 1


def test_a_long_stream_shrinks_to_the_token_at_fault():
    report = probe(proxies.on_text(lambda text: text.replace('" 777"', '""')), "chat")
    [finding] = report.findings
    assert dialects.assemble(finding.chunks).text == " 777"


def test_the_report_says_a_common_loss_once_and_stays_short():
    report = probe(bugs.stops_at_the_finish_reason, "chat")
    assert len(report.findings) > 30 and repr(report) == str(report)
    assert str(report).count("The client lost the usage.") == 1 and "Also in" in str(report)
    assert len(str(probe(bugs.limits_a_line_to_64_kib, "chat"))) < 2000


def test_what_a_proxy_says_cannot_drive_a_terminal():
    def proxy(chunks):
        raise RuntimeError("\x1b[2J\n\u202e" * 1000)

    report = probe(proxy, "gemini")
    assert all(finding.message.isprintable() for finding in report.findings)
    assert "RuntimeError" in str(report) and len(str(report)) < 5000


@pytest.mark.sampled(1)
@pytest.mark.parametrize(
    ("proxy", "words"),
    [
        (lambda chunks: (chunk.decode("latin-1") for chunk in chunks), "gave str where bytes"),
        (lambda chunks: None, "TypeError"),
        (lambda chunks: [], "an empty body"),
    ],
)
def test_a_proxy_that_gives_no_bytes_is_told_so(proxy, words):
    assert words in findings_of(probe(proxy, "chat"), "plain")[0].message


def test_a_stream_that_never_ends_is_a_finding():
    def proxy(chunks):
        for chunk in chunks:
            yield chunk
            if b"ran out of capacity" in chunk and b" how" in chunk:
                yield from itertools.repeat(b": keepalive" + b" " * 2**20 + b"\n")

    [finding] = probe(proxy, "gemini").findings
    assert (finding.scenario, "never ended" in finding.message) == ("error-with-tokens", True)


def test_wrong_arguments_raise():
    async def asynchronous(chunks):
        yield b""

    for proxy in (asynchronous, b"data"):
        with pytest.raises(TypeError, match="plain function"):
            probe(proxy, "chat")
    with pytest.raises(ValueError, match="unknown dialect"):
        probe(proxies.pipe, "chat", to="claude")


def test_an_interrupt_is_no_finding():
    def proxy(chunks):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        probe(proxy, "chat")


def guardrail(editor):
    return relaying("chat", lambda: {"edit": [editor()]})


@pytest.mark.parametrize(
    ("editor", "hold"),
    [
        pytest.param(lambda: edit.Redact(r"[\w.]+@[\w.]+"), 40, marks=pytest.mark.slow),
        (lambda: edit.Moderate(lambda text: None), 200),
    ],
)
def test_a_guardrail_passes_once_it_is_allowed_to_hold_text(editor, hold):
    assert probe(guardrail(editor), "chat", hold=hold).passed


@pytest.mark.slow
@pytest.mark.parametrize(("hold", "says"), [(0, "hold="), (200, "more than 200 characters")])
def test_a_proxy_that_holds_the_whole_answer_fails_whatever_is_allowed(hold, says):
    report = probe(guardrail(lambda: edit.Moderate(lambda _: None, every=10**6)), "chat", hold=hold)
    assert says in findings_of(report, "buffering")[0].message


@pytest.mark.slow
def test_what_may_be_held_may_not_be_lost_from_a_complete_answer():
    class Forgetful(edit.Moderate):
        def close(self):
            return ()

    report = probe(guardrail(lambda: Forgetful(lambda text: None)), "chat", hold=200)
    assert "lost all of the text" in findings_of(report, "plain")[0].message


@pytest.mark.parametrize("hold", [-1, 1.5, "9", 10**6])
def test_hold_is_a_number_of_characters(hold):
    with pytest.raises(ValueError, match="hold must be"):
        probe(proxies.pipe, "chat", hold=hold)
