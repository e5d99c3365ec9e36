"""Who is measured: each reader, with its name in the table and the check of its output."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from bench import checks
from bench.commits import Copy
from bench.stream import Chunks, Crowd, Cut, Stream

Reader = Callable[[Chunks, str], Iterable[Any]]


@dataclass(frozen=True)
class Contender:
    name: str
    module: str
    """In `bench.readers`. A peer's has the name of the package that it needs."""
    function: str
    check: checks.Check
    copy: Copy | None = None
    """Another commit's library, to be used instead of the working tree's."""

    @property
    def is_peer(self) -> bool:
        return self.module not in ("ours", "baselines")

    @property
    def is_installed(self) -> bool:
        return not self.is_peer or find_spec(self.module) is not None

    @property
    def may_be_wrong(self) -> bool:
        """Then a stream that it misreads is left out, and the run goes on."""
        return self.is_peer or self.copy is not None or self == BYTES_SPLIT

    @contextmanager
    def loaded(self) -> Iterator[Reader]:
        with self.copy.imported() if self.copy else nullcontext():
            yield getattr(import_module(f"bench.readers.{self.module}"), self.function)

    def verify(self, stream: Stream | Crowd, cut: Cut) -> None:
        with self.loaded() as read:
            found = list(read(cut(stream.frames), stream.dialect))
        self.check(stream, found)


SPLITTER = Contender("Splitter", "ours", "split", checks.frames)
DECODER = Contender("Decoder", "ours", "decode", checks.events)
ASSEMBLER = Contender("Assembler", "ours", "assemble", checks.result)
RELAY = Contender("Relay", "ours", "relay", checks.relayed)
TAP = Contender("Relay without content", "ours", "tap", checks.tapped)
REPAIR = Contender("Repair", "ours", "repair", checks.repaired)
TRANSLATION = Contender("Translation to Anthropic", "ours", "translate", checks.translated)
REDACT = Contender("Redact", "ours", "redact", checks.redacted)
ASSEMBLERS = Contender("Assembler", "ours", "assemble_crowd", checks.crowd_results)

HAND_LOOP = Contender("hand loop", "baselines", "hand_loop", checks.payloads)
HAND_LOOPS = Contender("hand loop", "baselines", "hand_loop_crowd", checks.crowd_payloads)
BYTES_SPLIT = Contender("bytes.split", "baselines", "bytes_split", checks.bare_frames)
REGEX_LOOP = Contender("regex loop", "baselines", "regex_loop", checks.frames)

HTTPX_SSE = Contender("httpx-sse", "httpx_sse", "decode", checks.events)
SSECLIENT = Contender("sseclient-py", "sseclient", "decode", checks.events)
OPENAI_DECODER = Contender("openai decoder", "openai", "decode", checks.events)
OPENAI = Contender("openai accumulator", "openai", "assemble", checks.text)
ANTHROPIC_DECODER = Contender("anthropic decoder", "anthropic", "decode", checks.events)
ANTHROPIC = Contender("anthropic accumulator", "anthropic", "assemble", checks.text)
BOTOCORE = Contender("botocore event stream", "botocore", "parse", checks.converse_events)
VERIFIERS = Contender("verifiers", "verifiers", "assemble", checks.text)
VERIFIERS_PARSER = Contender("verifiers, parser alone", "verifiers", "parse", checks.text)
LITELLM = Contender("LiteLLM adapter", "litellm", "translate", checks.anthropic_stream)
