"""The manual's examples run, its links lead somewhere, and its lists are the code's."""

import re
from pathlib import Path

import pytest
from google.genai.types import GenerateContentResponse
from openai.types.chat import ChatCompletionChunk

import dialects
import sse
from dialects._base.faults import CATALOGUE
from dialects.testing.turns import Turn, write
from fuzz import events
from tests.support import sdks

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def run(page):
    names = {"__name__": "example"}
    for code in examples(page):
        exec(compile(code, page.name, "exec"), names)
    return names


@pytest.fixture(autouse=True)
def at_the_root(monkeypatch):
    monkeypatch.chdir(ROOT)


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_examples_run(page):
    assert "dialects" in run(page)


def test_the_readmes_relay_records_before_it_ends(capsys):
    proxy = run(ROOT / "README.md")["proxy"]
    capsys.readouterr()
    proxy(write("chat", Turn(text=["sk-", "a" * 20])).frames, print)
    *early, record, ending = capsys.readouterr().out.splitlines()
    assert record.startswith("complete Usage(") and "message_stop" in ending
    assert "[redacted]" in ending and "sk-" not in "".join([*early, ending])


def test_the_readmes_relay_tells_its_client_of_a_broken_upstream():
    def upstream():
        yield from write("chat", Turn(text=["Hi ", "you"])).frames[:2]
        raise ConnectionResetError

    sent = []
    with pytest.raises(ConnectionResetError):
        run(ROOT / "README.md")["proxy"](upstream(), sent.append)
    result = dialects.assemble(sent, "anthropic", check=False)
    assert (result.status, result.text) == ("error", "Hi ")


def test_the_tracer_takes_the_sdks_chunks():
    turn, results = Turn(text=["a", "b"], calls=[("f", ["{}"])]), []
    chat, gemini = write("chat", turn), write("gemini", turn)
    chunks = list(map(ChatCompletionChunk.model_validate, chat.events))
    traced = run(ROOT / "docs/api.md")["traced"]
    assert list(traced(chunks, results.append)) == chunks
    assembler = dialects.Assembler()
    for chunk in map(GenerateContentResponse.model_validate, gemini.events):
        assembler.feed_dict(chunk.model_dump(mode="json", by_alias=True, exclude_none=True))
    assert (results[0].response, assembler.close().response) == (chat.response, gemini.response)


@pytest.mark.parametrize("dialect", ["chat", "anthropic"])
def test_the_tracer_records_the_error_that_the_sdk_raises(dialect):
    report = dialects.get(dialect).error_body(dialects.Failure("wait", "rate_limit"))

    def chunks():
        sdks.read(dialect, write(dialect, Turn(text=["a"])).frames[0] + events.frame(report))
        yield

    results = []
    with pytest.raises(sdks.REPORTED):
        list(run(ROOT / "docs/api.md")["traced"](chunks(), results.append))
    assert (results[0].error.kind, results[0].error.message) == ("rate_limit", "wait")


@each_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        text = (page.parent / path if path else page).read_text("utf-8")
        headings = re.findall(r"^#+ (.*)", text, re.M)
        assert anchor in (
            "",
            *(re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings),
        )


def test_the_fault_list_is_the_codes():
    rows = re.findall(
        r"^\| `([a-z0-9-]+)` \| (.*?) \|", (ROOT / "docs/faults.md").read_text(), re.M
    )
    assert dict(rows) == CATALOGUE
    source = "".join(
        p.read_text("utf-8") for p in (ROOT / "dialects").rglob("*.py") if p.stem != "faults"
    )
    assert [code for code in CATALOGUE if f'"{code}"' not in source] == []
    noted = re.findall(
        r'(?:faults\.(?:add|add_for_next|lose)|[dD]rop(?:ped)?)\("([a-z0-9-]+)"', source
    )
    assert set(noted) <= set(CATALOGUE)


def test_every_public_name_is_in_the_api_page():
    page = (ROOT / "docs/api.md").read_text("utf-8")
    assert [name for name in (*sse.__all__, *dialects.__all__) if f"`{name}" not in page] == []
