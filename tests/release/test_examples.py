"""The examples in the release's README and manual run unchanged on today's code."""

import re
import runpy
from io import BytesIO
from zipfile import ZipFile

import pytest

import dialects
from bench import commits

TOPICS = ("api", "dialects", "editing", "limits", "proxy", "testing")
PAGES = ["README.md", *(f"docs/{topic}.md" for topic in TOPICS)]


@pytest.fixture(scope="module")
def manual(release, tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    packed = commits.git(
        commits.ROOT, "archive", "--format=zip", release.commit, "README.md", "docs"
    )
    with ZipFile(BytesIO(packed)) as archive:
        archive.extractall(folder)
    return folder


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def test_every_page_with_examples_is_listed(manual):
    assert set(filter(examples, manual.rglob("*.md"))) == {manual / page for page in PAGES}


@pytest.mark.parametrize("page", PAGES)
def test_the_examples_run(manual, monkeypatch, page):
    """They assert their own results, those of the `Editor` subclasses included."""
    monkeypatch.chdir(manual)
    names = {"__name__": "example"}
    for code in examples(manual / page):
        exec(compile(code, page, "exec"), names)
    assert names["dialects"] is dialects


def test_the_example_programs_load(manual):
    programs = sorted(manual.glob("docs/examples/*.py"))
    assert programs
    for program in programs:
        assert runpy.run_path(str(program))["dialects"] is dialects
