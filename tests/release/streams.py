"""The streams to compare on, and what the jobs need to know about each."""

import re
from dataclasses import dataclass
from zlib import crc32

from fuzz import binary, cases
from fuzz.rare_cases import bedrock

DIALECTS = ("chat", "responses", "anthropic", "gemini", "completions", "bedrock", "bedrock-invoke")


def recordings():
    return cases.recorded() + cases.more_recorded()


def known_cases():
    return cases.field() + cases.reported()


def rare_shapes():
    return cases.written() + [
        cases.Case(f"bedrock-{name}", "bedrock", binary.frames("bedrock", *events), expect, {})
        for name, events, expect in bedrock.CASES
    ]


def dialects_in(source):
    return [dialect for dialect in DIALECTS if any(case.dialect == dialect for case in source())]


@dataclass
class Stream:
    name: str
    dialect: str
    chunks: list[bytes]
    """A case's own cuts. A recording comes frame by frame, which takes the fast path."""
    response: dict | None
    phrases: str
    """A pattern for some words from each of its text, reasoning, refusal and arguments."""
    is_recorded: bool

    @property
    def data(self):
        return b"".join(self.chunks)

    def targets(self, variant):
        """Every other dialect for a case. For a recording one, which rotates with the variant."""
        others = [dialect for dialect in DIALECTS if dialect != self.dialect]
        if not self.is_recorded:
            return others
        return [others[crc32(f"{self.name} {variant}".encode()) % len(others)]]


def prepare(library, case):
    result = library.assemble(case.data, case.dialect, check=False)
    texts = [result.text, result.reasoning, result.refusal]
    texts += [call.arguments for call in result.tool_calls[:1]]
    phrases = "|".join(filter(None, map(_middle_phrase, texts))) or "no text"
    is_recorded = "recorded_by" in case.about
    chunks = frames(case.data) if is_recorded else case.chunks
    return Stream(case.name, case.dialect, chunks, result.response, phrases, is_recorded)


def frames(data):
    if not data.startswith(b"\0"):
        return [frame for frame in re.split(rb"(?<=\n\n)|(?<=\r\n\r\n)", data) if frame]
    found = []
    while data:  # each of Bedrock's binary frames starts with its length
        size = int.from_bytes(data[:4], "big") or len(data)
        found.append(data[:size])
        data = data[size:]
    return found


def _middle_phrase(text):
    """Two words where there are two, so that the match spans tokens."""
    phrases = re.findall(r"\w{1,20} \w{1,20}", text) or re.findall(r"\w{1,20}", text)
    return phrases and phrases[len(phrases) // 2]
