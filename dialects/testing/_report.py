"""What a probe found."""

from dataclasses import dataclass, field
from textwrap import fill

_INPUTS_SHOWN = 3
_CHUNKS_AT_EACH_END = 5
_HEAD, _TAIL = 30, 90  # the bytes shown of a long chunk


@dataclass(frozen=True)
class Finding:
    """One way in which a client was worse off for the proxy."""

    scenario: str
    message: str
    chunks: list[bytes] = field(repr=False)
    """The smallest of upstream's streams that was seen to cause it, as it was chunked."""


@dataclass(frozen=True, repr=False)
class Report:
    dialect: str
    """Upstream's."""
    to: str
    """The client's."""
    scenarios: list[str]
    """The names of the scenarios that were run."""
    findings: list[Finding]

    @property
    def passed(self) -> bool:
        return not self.findings

    def __bool__(self) -> bool:
        """False if there are findings, so that `assert probe(...)` can fail."""
        return self.passed

    def __repr__(self) -> str:
        """The same as `str`, because pytest shows a part of this where an assertion fails."""
        route = self.dialect if self.to == self.dialect else f"{self.dialect} to {self.to}"
        if self.passed:
            return f"All {len(self.scenarios)} scenarios passed ({route})."
        failed = {finding.scenario for finding in self.findings}
        lines = [f"{len(failed)} of {len(self.scenarios)} scenarios failed ({route})."]
        alike: dict[str, list[Finding]] = {}
        for finding in self.findings:
            alike.setdefault(finding.message, []).append(finding)
        for number, (first, *others) in enumerate(alike.values()):
            lines += ["", f"{first.scenario}: {first.message}"]
            if others:
                lines.append(_paragraph("Also in " + ", ".join(each.scenario for each in others)))
            if number < _INPUTS_SHOWN:
                lines += ["  Upstream sent:", *(f"    {line}" for line in _listed(first.chunks))]
        return "\n".join(lines)


def _paragraph(text: str) -> str:
    return fill(text, 100, initial_indent="  ", subsequent_indent="  ", break_on_hyphens=False)


def _listed(chunks: list[bytes]) -> list[str]:
    """Both ends of the list and of each chunk: a cut or a token is usually near one of them."""
    lines = [
        f"{chunk[:_HEAD]!r} ... {chunk[-_TAIL:]!r}" if len(chunk) > _HEAD + _TAIL else repr(chunk)
        for chunk in chunks
    ]
    if (more := len(lines) - 2 * _CHUNKS_AT_EACH_END) > 1:
        lines[_CHUNKS_AT_EACH_END:-_CHUNKS_AT_EACH_END] = [f"... {more} more chunks ..."]
    return lines
