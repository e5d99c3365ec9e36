"""openai's own `completions` client, reading what a relay sends over loopback."""

import openai
import pytest

import dialects
from dialects.testing.turns import ALL_DIALECTS, USAGE, Turn, write
from fuzz import cases
from tests.proxies.upstream import Reply, scripted
from tests.support import sdks
from tests.support.relaying import relayed

NAME = "completions"
TURN = Turn(text=["Hé", ' "said"', "\n", " so"], reasoning=["hm"])
CASES = [case for case in (*cases.written(), *cases.more_recorded()) if case.dialect == NAME]

pytestmark = pytest.mark.filterwarnings("ignore:deprecated")  # the SDK's word for this API


@pytest.fixture(scope="module")
def ask():
    """The chunks that the client hands on for a body."""
    with scripted(Reply([])) as server:
        http = openai.DefaultHttpxClient(trust_env=False)
        url = f"{server.url}/v1"
        with openai.OpenAI(api_key="none", base_url=url, max_retries=0, http_client=http) as client:

            def ask(*steps):
                server.answer = lambda _: Reply([step for step in steps if step])
                chunks = list(client.completions.create(model="toy", prompt="Hi", stream=True))
                request = server.requests[-1]
                assert dialects.for_route(request.path) is dialects.get(NAME)
                assert dialects.get(NAME).streaming(request.body, request.path)
                return chunks

            yield ask


def texts(chunks):
    found = {}
    for choice in (choice for chunk in chunks for choice in chunk.choices):
        found[choice.index] = found.get(choice.index, "") + choice.text
    return found


@pytest.mark.sampled(10)
@pytest.mark.parametrize("case", CASES, ids=repr)
def test_repaired_and_replayed(ask, case):
    run = relayed(case.chunks, NAME, repair=True)
    if not case.is_complete:
        with pytest.raises(openai.APIError) as raised:
            ask(run.data)
        assert raised.value.message == run.result.error.message
        return
    response = run.result.response
    for data in run.data, dialects.replay(response, NAME):
        assert texts(ask(data)) == {
            choice["index"]: choice["text"] for choice in response["choices"]
        }
    assert sdks.type_errors(NAME, response) == []


@pytest.mark.parametrize("source", ALL_DIALECTS)
def test_from_every_dialect_with_keepalives(ask, source):
    relay = dialects.Relay(source, to=NAME)
    steps = [relay.keepalive()]
    for frame in write(source, TURN).frames:
        steps += relay.feed(frame), relay.keepalive()
    relay.close()
    *chunks, last = ask(*steps, relay.release())
    assert texts(chunks) == {0: "".join(TURN.text)}
    assert chunks[-1].choices[0].finish_reason == "stop"
    assert (last.usage.prompt_tokens, last.choices) == (USAGE["input"], [])


@pytest.mark.parametrize("source", ALL_DIALECTS)
def test_a_cut_raises(ask, source):
    data = write(source, TURN).data
    with pytest.raises(openai.APIError, match="before the model had finished"):
        ask(relayed(data[: len(data) // 2], source, to=NAME).data)


def test_the_client_alone_is_silent_on_a_cut_and_on_a_flat_error(ask):
    start = write(NAME, TURN).frames[0]
    flat = b'data: {"object":"error","message":"no memory","code":500}\n\n'
    for body in start, start + flat:
        assert ask(body)[0].choices[0].text == "Hé"
        with pytest.raises(openai.APIError):
            ask(relayed(body, NAME).data)
