"""The README's chart: our speed beside each rival's."""

from html import escape

from bench import contenders as the
from bench.figure import Figure
from bench.rows import LOGPROBS, LONG_CHAT, SAMPLE, SHORT, TOKEN_IDS

# Slow rivals read only the sample.
_LONG = (LONG_CHAT, SAMPLE)
_PANELS = [
    ("Split a long chat stream into frames", the.SPLITTER, _LONG),
    ("Decode its events", the.DECODER, _LONG),
    ("Assemble its response", the.ASSEMBLER, _LONG),
    ("Translate it to Anthropic", the.TRANSLATION, _LONG),
    (f"Assemble a typical stream: {SHORT}, in any dialect", the.ASSEMBLER, (SHORT,)),
    ("Assemble an RL rollout with token ids (generated)", the.ASSEMBLER, (TOKEN_IDS,)),
    ("The same with logprobs too (generated)", the.ASSEMBLER, (LOGPROBS,)),
]
# They do less than the others in their panels, which the chart must not hide.
_LABELS = {
    the.HAND_LOOP.name: "hand loop (only parses)",
    the.BYTES_SPLIT.name: "bytes.split (only LF)",
}

_WIDTH, _MARGIN, _LINE = 660, 16, 19
_BAR_START, _LONGEST_BAR = 190, 330
_STYLE = (
    "text{font:13px system-ui,Helvetica,Arial,sans-serif;fill:#1f2328}"
    ".bold{font-weight:600}.name{text-anchor:end}.ours{fill:#0969da}.rival{fill:#afb8c1}"
)


def draw(figures: list[Figure]) -> str | None:
    """An SVG image, from the recorded streams if they were run. `None` if no row belongs in it."""
    for source in ("recorded", "generated"):
        if _panels([figure for figure in figures if figure.source == source]):
            return _svg(source, _panels([f for f in figures if f.source in (source, "production")]))
    return None


def _panels(figures: list[Figure]) -> dict[str, list[Figure]]:
    panels = {}
    for title, ours, workloads in _PANELS:
        by_rival: dict[str, Figure] = {}
        for streams in workloads:
            for figure in figures:
                if figure.work == f"{ours.name}, {streams}":
                    by_rival.setdefault(figure.against, figure)
        if by_rival:
            panels[title] = list(by_rival.values())
    return panels


def _svg(source: str, panels: dict[str, list[Figure]]) -> str:
    y = _MARGIN + 12
    caption = f"Speed on {source} streams, one event per chunk. Longer is faster."
    shapes = [_text(_MARGIN, y, caption)]
    for title, figures in panels.items():
        y += _LINE + 10
        shapes.append(_text(_MARGIN, y, title, "bold"))
        bars = [(1.0, "sse-dialects", f"{figures[0].ns_per_event:,.0f} ns per event", "ours")]
        bars += [(1 / each.value, _label(each), _cost(each.value), "rival") for each in figures]
        bars.sort(reverse=True)
        for speed, name, note, kind in bars:
            y += _LINE
            length = max(1, round(_LONGEST_BAR * speed / bars[0][0]))
            shapes += [
                _text(_BAR_START - 8, y, name, "name"),
                _bar(y, length, kind),
                _text(_BAR_START + length + 6, y, note),
            ]
    height = y + _MARGIN
    size = f'width="{_WIDTH}" height="{height}"'
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {_WIDTH} {height}">',
            f"<title>{caption}</title>",
            f"<style>{_STYLE}</style>",
            f'<rect {size} rx="6" fill="#fff"/>',
            *shapes,
            "</svg>\n",
        ]
    )


def _label(figure: Figure) -> str:
    return _LABELS.get(figure.against, figure.against)


def _cost(ratio: float) -> str:
    return f"{ratio:.{0 if ratio >= 10 else 1}f}x the time"


def _bar(y: int, length: int, kind: str) -> str:
    return f'<rect class="{kind}" x="{_BAR_START}" y="{y - 11}" width="{length}" height="13"/>'


def _text(x: int, y: int, words: str, kind: str = "") -> str:
    style = f' class="{kind}"' if kind else ""
    return f'<text{style} x="{x}" y="{y}">{escape(words)}</text>'
