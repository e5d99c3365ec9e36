"""The import layers, what an import loads, and the public names with their signatures."""

import ast
import dataclasses
import inspect
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
SOURCES = sorted(
    path.relative_to(ROOT) for top in ("sse", "dialects") for path in (ROOT / top).rglob("*.py")
)
DIALECTS = {"chat", "responses", "anthropic", "gemini", "bedrock", "bedrock_invoke", "completions"}
EDGES = {"aio", "cli", "testing"}
DEPENDENCIES = {"sse": {"regex"}, "dialects": {"regex", "pydantic_core", "sse"}}

# Sockets, clocks, threads, tasks, processes, files, logs and the environment.
WORLDLY = {
    *("socket", "ssl", "select", "selectors", "http", "urllib.request", "time", "datetime"),
    *("threading", "_thread", "queue", "concurrent", "asyncio", "multiprocessing", "subprocess"),
    *("signal", "pathlib", "shutil", "tempfile", "logging", "locale", "os"),
    *("sys.stdin", "sys.stdout", "sys.stderr", "sys.argv"),
    *("builtins.open", "builtins.print", "builtins.input"),
}
HARMLESS = {"os", "os.urandom"}  # for made-up ids; any other use of `os` is a name of its own


def names_used(source):
    """The dotted names that the code imports, or reaches through a module that it imports."""
    nodes = list(ast.walk(ast.parse(source)))
    imports = [alias for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    modules = {alias.asname or alias.name: alias.name for alias in imports}
    names = set(modules.values())
    for node in nodes:
        match node:
            case ast.ImportFrom(module, aliases, level):
                names |= {f"{'.' * level}{module}.{alias.name}" for alias in aliases}
            case ast.Attribute(ast.Name(name), attribute) if name in modules:
                names.add(f"{modules[name]}.{attribute}")
            case ast.Call(ast.Name("open" | "print" | "input" as name)):
                names.add(f"builtins.{name}")
    return names


def breaches(path, source):
    package, folder = path.parts[:2]
    allowed = {package, *DEPENDENCIES[package], *sys.stdlib_module_names}
    off_limits = {f"dialects.{name}" for name in (DIALECTS | EDGES) - {folder}}
    if path == Path("dialects/__init__.py"):
        off_limits.remove("dialects.aio")  # for type checkers; a test below shows that it is lazy
    if folder == "bedrock_invoke":  # Anthropic's dialect on another wire
        off_limits.remove("dialects.anthropic")
        off_limits |= {
            name for name in names_used(source) if name.startswith("dialects.anthropic._")
        }
    if folder == "cli":
        off_limits.remove("dialects.testing")
    if path == Path("dialects/testing/strategies.py"):
        allowed.add("hypothesis")
    if folder not in EDGES:
        off_limits |= WORLDLY
    return {
        name
        for name in names_used(source) - HARMLESS
        if name.partition(".")[0] not in allowed
        or any(f"{name}.".startswith(f"{banned}.") for banned in off_limits)
    }


@pytest.mark.parametrize("path", SOURCES, ids=str)
def test_the_layers(path):
    assert breaches(path, (ROOT / path).read_bytes()) == set()


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("sse/a.py", "import dialects"),
        ("sse/a.py", "from pydantic_core import from_json"),
        ("sse/a.py", "def f():\n    import time"),
        ("dialects/chat/a.py", "from dialects.gemini._wire import GeminiWire"),
        ("dialects/chat/a.py", "from ..gemini import PARTS"),
        ("dialects/bedrock_invoke/a.py", "from dialects.anthropic._wire import EVENTS"),
        ("dialects/a.py", "from dialects import chat"),
        ("dialects/a.py", "from dialects.cli import main"),
        ("dialects/a.py", "import os as system\nsystem.environ"),
        ("dialects/a.py", "from asyncio import sleep"),
        ("dialects/a.py", "print(token)"),
        ("dialects/aio/a.py", "import httpx"),
    ],
)
def test_a_breach_of_the_layers_is_seen(path, source):
    assert breaches(Path(path), source)


@pytest.mark.parametrize(
    ("code", "loaded", "unloaded"),
    [
        ("import sse", {"sse"}, {"dialects", "pydantic_core", "asyncio"}),
        ("import dialects", {"sse"}, {"asyncio", "dialects.aio", "dialects.cli", "pydantic"}),
        ("import dialects; dialects.aio.relay", {"asyncio"}, {"dialects.cli"}),
        ("import dialects.cli", {"argparse"}, {"asyncio"}),
    ],
)
def test_what_an_import_loads(code, loaded, unloaded):
    script = f"{code}; import sys; print(*sys.modules)"
    modules = set(
        subprocess.check_output([sys.executable, "-c", script], cwd=ROOT).decode().split()
    )
    assert loaded <= modules and not unloaded & modules


@pytest.mark.parametrize("package", DEPENDENCIES)
def test_the_packages_are_marked_as_typed(package):
    assert (ROOT / package / "py.typed").is_file()


def signature_of(function):
    """Without annotations, whose spelling differs between Python versions."""
    parameters = [
        parameter.replace(annotation=inspect.Parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name != "self"
    ]
    return str(inspect.Signature(parameters))


def described(name, value):
    if inspect.isclass(value):
        yield from described_class(name, value)
    elif inspect.isfunction(value):
        is_async = inspect.iscoroutinefunction(value) or inspect.isasyncgenfunction(value)
        yield f"{'async ' * is_async}{name}{signature_of(value)}"
    else:
        yield name


def described_class(name, value):
    if issubclass(value, Exception):
        yield f"{name} is {value.__base__.__name__}"
        return
    is_made_by_us = name in ("Dialect", "Stream", "TranslatedRequest")
    yield name if is_made_by_us else name + signature_of(value)
    fields = {f.name for f in dataclasses.fields(value)} if dataclasses.is_dataclass(value) else ()
    for member in dir(value):
        if not member.startswith("_") and member not in fields:
            for line in described(member, getattr(value, member)):
                yield f"    {line}"


# Once released, a line here may be added but not changed.
PUBLIC = {
    "sse": """
Decoder(*, max_event_size=67108864)
    close()
    feed(chunk)
    last_event_id
    retry
Event(data, event='message', id='')
EventTooLarge is ValueError
Splitter(*, max_event_size=67108864)
    close()
    feed(chunk)
async aiter_events(chunks, *, max_event_size=67108864)
comment(text)
encode(data, *, event=None, id=None, retry=None)
is_done(frame)
iter_events(chunks, *, max_event_size=67108864)
parse(frame)
split(data, *, reverse=False)
""",
    "dialects": """
Assembler(dialect=None, *, strict=False, content=True, max_event_size=67108864,
        max_response_size=268435456)
    close()
    ended
    feed(chunk)
    feed_dict(event)
    has_output
    snapshot()
Delta(*, choice=0)
DeltaReader(dialect=None, *, strict=False, content=True, max_event_size=67108864,
        max_response_size=268435456)
    close()
    ended
    feed(chunk)
    feed_dict(event)
    remaining
Dialect
    content_type
    error_body(error)
    error_status(failure)
    is_terminal(frame)
    name
    streaming(body, path='')
Failure(message, kind='server', code=None, http_status=0, raw=None, retry_after=None)
    from_http(status, body, headers=None)
    retryable
Fault(code, message, event)
Reasoning(text, *, choice=0)
Refusal(text, *, choice=0)
Relay(dialect, *, to=None, repair=False, edit=None, model=None, drop_usage=False,
        input_tokens=None, carry_signatures=False, open_early=False, strict=False, content=True,
        max_event_size=67108864, max_response_size=268435456)
    close()
    dropped
    ended
    fail(error)
    failure
    feed(chunk)
    feed_dict(event)
    has_output
    keepalive()
    release()
    snapshot()
    stop(text='')
RequestError is ValueError
Result(status, dialect, response, error, faults, id, model, text, reasoning, refusal, tool_calls,
        finish_reason, usage)
    raise_for_status()
Signature(dialect, value, call_id=None, encrypted=False)
StreamError is Exception
StreamFailed is StreamError
StreamTruncated is StreamError
Text(text, *, choice=0)
ToolCall(id, name, arguments, input, *, kind='function', namespace=None)
ToolCallArguments(index, text, *, choice=0)
ToolCallStart(index, id, name, *, choice=0, kind='function', namespace=None)
TranslatedRequest
    relay(**options)
    response(body, **options)
Usage(input_tokens=None, output_tokens=None, cache_read_tokens=None, cache_write_tokens=None,
        reasoning_tokens=None, final=False, raw=<factory>)
Writer(dialect, *, model, id=None, input_tokens=None)
    close(finish_reason='stop', usage=None)
    dropped
    fail(error)
    feed(delta)
    keepalive()
assemble(source, dialect=None, *, check=True, strict=False, content=True, max_event_size=67108864,
        max_response_size=268435456)
for_route(path)
get(name)
replay(response, dialect, *, include_usage=True, piece=None)
signatures_in(request)
translate(response, dialect, *, to, edit=None, model=None, carry_signatures=False)
translate_request(body, dialect, *, to, path=None, model=None, max_tokens=8192)
""",
    "dialects.aio": """
Stream
    async aclose()
    elapsed
    first_output_after
    async start(timeout=None)
relay(upstream, relay, *, on_result=None, keepalive=10.0, idle_timeout=None,
        first_output_timeout=None, drain=None)
""",
    "dialects.edit": """
Editor()
    close()
    edit_aside(text)
    feed(delta)
Moderate(check, *, every=200)
    close()
    edit_aside(text)
    feed(delta)
Redact(pattern, replacement='[redacted]', *, window=None, reasoning=True, calls=True)
    close()
    edit_aside(text)
    feed(delta)
ReviewCalls(decide)
    close()
    edit_aside(text)
    feed(delta)
Stop is Exception
TaggedCalls(tools)
    close()
    edit_aside(text)
    feed(delta)
ThinkTags(*, tag='think', opened=False)
    close()
    edit_aside(text)
    feed(delta)
""",
    "dialects.testing": """
Finding(scenario, message, chunks)
Report(dialect, to, scenarios, findings)
    passed
cuts(data, *, seed=0)
damage(data, dialect, name)
damages(dialect)
generate(dialect, *, seed=0)
probe(proxy, dialect, *, to=None, hold=0)
""",
}


@pytest.mark.parametrize("name", PUBLIC)
def test_the_public_names_and_signatures(name):
    module = import_module(name)
    lines = [
        line for key in sorted(module.__all__) for line in described(key, getattr(module, key))
    ]
    # A long signature is wrapped, with a deeper indent.
    assert lines == PUBLIC[name].strip().replace("\n        ", " ").splitlines()
