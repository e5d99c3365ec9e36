import re
from xml.etree import ElementTree

import pytest

from bench import chart, commits, contenders, publish, rows, table, twins
from bench.figure import Figure, Lap, Target, compare
from bench.race import Race
from bench.stream import per_event


def laps(*times):
    return {place: Lap(name, 10, 3000, ns) for place, (name, ns) in enumerate(times)}


def test_a_ratio_is_total_against_total():
    ours = laps(("a", 100), ("a", 100), ("b", 800))
    theirs = laps(("a", 500), ("a", 1100), ("b", 400))
    figure = compare("work", "generated", ours, "rival", theirs)
    assert (figure.value, figure.median, figure.worst) == (2, 5, ("b", 0.5))
    assert figure.ns_per_event == pytest.approx(1000 / 30)
    assert figure.megabytes_per_second == 9000


def test_a_stream_that_the_rival_got_wrong_counts_for_neither():
    figure = compare("work", "generated", laps(("a", 100), ("b", 900)), "rival", laps(("a", 300)))
    assert (figure.value, figure.left_out) == (3, 1)


def test_wrong_output_of_our_own_is_never_left_out():
    race = Race(twins.long("chat"), lambda frames: frames[:5] + frames[6:])
    with pytest.raises(AssertionError):
        race.enter(contenders.ASSEMBLER)


@pytest.mark.parametrize(
    ("target", "cells"),
    [
        (Target(2.5, 4), ["2.5x met", "4x missed"]),
        (Target(4, 2.5, is_ceiling=True), ["≤4x met", "≤2.5x missed"]),
        (None, ["", ""]),
    ],
)
def test_the_table_says_met_or_missed(target, cells):
    line = table.render([Figure("work", "generated", "rival", 3, target=target)]).splitlines()[-1]
    assert [cell.strip() for cell in line.split("|")[-3:-1]] == cells


def test_the_charts_bars_are_as_long_as_the_speeds():
    figure = Figure("Splitter, long chat", "generated", "regex loop", 10, ns_per_event=500)
    bars = ElementTree.fromstring(chart.draw([figure])).findall("{*}rect[@class]")
    lengths = {bar.get("class"): int(bar.get("width")) for bar in bars}
    assert lengths["ours"] == 10 * lengths["rival"]


def test_a_rival_in_two_rows_has_one_bar():
    figures = [
        Figure(f"Assembler, {streams}", "recorded", "hand loop", ratio, ns_per_event=500)
        for streams, ratio in ((rows.SAMPLE, 7), (rows.LONG_CHAT, 2))
    ]
    image = chart.draw(figures)
    assert "2.0x the time" in image and "7.0x the time" not in image


def test_publishing_rewrites_the_figures_and_nothing_else(tmp_path):
    page = tmp_path / "performance.md"
    old = (commits.ROOT / "docs/performance.md").read_text("utf-8")
    page.write_text(old, "utf-8")
    figures = [
        Figure(row.work, row.source, rival.name, 7.77 if rival == row.rival else 5.55)
        for row in rows.RECORDED
        for rival in row.rivals
    ]
    beside = [
        Figure(r.work, r.source, rival.name, 3.33) for r in rows.PRODUCTION for rival in r.rivals
    ]
    figures += beside
    publish.rewrite(page, [*figures, Figure("Memory", "generated", "", 20, " KiB")], "Here.")
    new = page.read_text("utf-8")
    assert new.count("7.77x") == len(rows.RECORDED) and "5.55x" not in new
    assert new.count("3.33x") == len(beside)
    markers = "<!-- figures: .*? -->"
    assert re.split(markers, new)[::2] == re.split(markers, old)[::2]


def test_each_contender_goes_first_in_turn():
    race = Race(twins.short()[:1], per_event)
    both = {contenders.ASSEMBLER, contenders.HAND_LOOP}
    for contender in both:
        race.enter(contender)
    assert {race.next_round()[0] for _ in both} == both
