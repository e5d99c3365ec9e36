"""The figures as one Markdown table, padded so that it reads well in a terminal too."""

from bench.figure import Figure

_HEADINGS = (
    *("Work", "Streams", "ns/event", "MB/s", "Against", "Its ns/event"),
    *("Result", "Median stream", "Worst provider", "Must", "Aim"),
)
_NUMERIC = {"ns/event", "MB/s", "Its ns/event", "Result", "Median stream"}


def render(figures: list[Figure]) -> str:
    return aligned([_HEADINGS, *map(_cells, figures)], _NUMERIC)


def aligned(lines: list[tuple[str, ...]], numeric: set[str]) -> str:
    """The first line has the headings. The columns named in `numeric` are set to the right."""
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    columns = [(width, name in numeric) for width, name in zip(widths, lines[0], strict=True)]
    rule = tuple("-" * (width - right) + ":" * right for width, right in columns)

    def padded(cells: tuple[str, ...]) -> str:
        texts = (
            cell.rjust(width) if right else cell.ljust(width)
            for cell, (width, right) in zip(cells, columns, strict=True)
        )
        return f"| {' | '.join(texts)} |"

    return "\n".join(map(padded, [lines[0], rule, *lines[1:]]))


def _cells(figure: Figure) -> tuple[str, ...]:
    target, worst = figure.target, figure.worst
    return (
        figure.work,
        figure.source,
        number(figure.ns_per_event),
        number(figure.megabytes_per_second),
        figure.rival,
        number(figure.rival_ns_per_event),
        number(figure.value, figure.unit),
        number(figure.median, figure.unit),
        f"{number(worst[1], figure.unit)} {worst[0]}" if worst else "",
        verdict(figure, target.must if target else None),
        verdict(figure, target.aim if target else None),
    )


def verdict(figure: Figure, bound: float | None) -> str:
    if figure.target is None or bound is None:
        return ""
    sign = "≤" if figure.target.is_ceiling else ""
    outcome = "met" if figure.target.is_met(bound, figure.value) else "missed"
    return f"{sign}{round(bound, 2):.3g}{figure.unit} {outcome}"


def number(value: float | None, unit: str = "") -> str:
    if value is None:
        return ""
    decimals = 0 if value >= 100 else 1 if value >= 10 else 2
    return f"{value:,.{decimals}f}{unit}"
