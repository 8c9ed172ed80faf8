"""The manual's Python examples run, its links resolve, and it uses the glossary's terms."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
CODE_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", flags=re.DOTALL | re.MULTILINE)
NONSTANDARD_TERM = re.compile(r"\b(?:back[ -]end|answer|folder|ladder|rung|climb|dust|strain)s?\b", flags=re.IGNORECASE)

pytestmark = pytest.mark.slow


def read_examples(page):
    """Return the `python` blocks of `page`. A block that cannot run as a script is marked `py`."""
    return [code for language, code in CODE_BLOCK.findall(page.read_text(encoding="utf-8")) if language == "python"]


def read_prose(page):
    return CODE_BLOCK.sub("", page.read_text(encoding="utf-8"))


def read_links(page):
    return re.findall(r"\]\((?!https?:)([^)]+)\)", read_prose(page))


def read_anchors(page):
    headings = re.findall(r"^#+ (.+)", read_prose(page), flags=re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def is_valid_link(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in read_anchors(target))


def run_script(script, directory):
    process = subprocess.run([sys.executable, script], cwd=directory, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    return process.stdout


@pytest.mark.parametrize("page", [page for page in PAGES if read_examples(page)], ids=lambda page: page.name)
def test_examples_run(page, tmp_path):
    (tmp_path / "page.py").write_text("\n".join(read_examples(page)), encoding="utf-8")
    run_script("page.py", tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    assert [link for link in read_links(page) if not is_valid_link(page, link)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_prose_uses_glossary_terms(page):
    assert NONSTANDARD_TERM.findall(re.sub(r"`[^`]*`", "", read_prose(page))) == []


def test_readme_links_to_every_page():
    readme, *manual = PAGES
    assert {f"docs/{page.name}" for page in manual} <= set(read_links(readme))


def test_example_script_reports_optional_rows(tmp_path):
    output = run_script(ROOT / "examples" / "support_vectors_are_not_unique.py", tmp_path)
    counts = re.search(r"on (\d+) rows: (\d+) optional, (\d+) in", output).groups()
    difference_count, optional_count, error_count = map(int, counts)
    assert difference_count >= optional_count > 0 == error_count
