"""The exports of a demanding run, compiled as a two-column article."""

import re
import shutil
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from helpers.latex_article import compile_article, read_pdf_inches, run_program
from helpers.synthetic_results import INJECTION_STRINGS, make_random_results

from svmbench.report.exports import write
from svmbench.report.figures import FIGURE_BUILDERS
from svmbench.report.summary import Summary
from svmbench.results.tables import build_table

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not all(map(shutil.which, ["pdflatex", "pdfinfo"])), reason="needs pdflatex and poppler-utils"),
]

LONG_NAME = "sklearn.svm:SVC[python=/opt/environments/WIDE_MMMM_WWWW/bin/python,cache_size={}]"
SOLVERS = [
    "smo", "libsvm", "cvxpy[solver=CLARABEL]", "osqp[form=dual]", "Łoś--Müller ßø β", LONG_NAME.format(100),
    LONG_NAME.format(500), *INJECTION_STRINGS[2:5], "sgd", "pegasos",
]  # fmt: skip
DATASETS = ["a9a", "données_été & 50% #1 $x^2$ 中文", "W" * 150, *(f"overlap[n={n}]" for n in (100, 200, 300))]


def make_demanding_results():
    """Twelve solvers, two of them iterative, on 18 problems."""
    results, rng = make_random_results(SOLVERS, DATASETS), np.random.default_rng(0)
    iterates = [
        {"problem": problem, "solver": solver, "repeat": seed, "seed": seed, "iterate": epoch, "iterations": epoch}
        | {"seconds": 1e-3 * epoch, "primal_error": rng.lognormal(0, 0.4) / epoch**rate, "verdict": "inaccurate"}
        for problem in results.problems.problem[:4]
        for solver, rate in (("sgd", 1), ("pegasos", 2))
        for seed in range(3)
        for epoch in 2 ** np.arange(10)
    ]
    calls = results.steps[~results.steps.solver.isin(["sgd", "pegasos"])]
    steps = pd.concat([calls.assign(primal_error=calls.gap), build_table("steps", iterates)], ignore_index=True)
    timings = results.timings
    timings = timings.assign(seconds_low=timings.seconds * 0.8, seconds_high=timings.seconds * 1.3)
    runs = results.runs.assign(own=results.runs.solver == "smo", exceeds_threads=results.runs.solver == "libsvm")
    return replace(results, runs=runs, steps=steps, timings=timings)


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("paper") / "exports"
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(write, "_MAX_FIGURE_PAGES", 1)
        write.write_exports(Summary(make_demanding_results()), directory)
    return directory


def test_article_has_no_overfull_box(directory):
    assert {path.stem for path in directory.glob("*.pdf")} >= FIGURE_BUILDERS.keys() - {"planes"}
    assert not re.findall(r"Overfull.*|.*too large.*|Missing character.*", compile_article(directory))
    article = directory.parent / "article.pdf"
    assert "Type 3" not in run_program("pdffonts", article)  # a bitmap font, which publishers reject
    assert "50% of $5 #1" in " ".join(run_program("pdftotext", article, "-").split())


def test_oversized_table_fails_compilation_check(tmp_path):
    (tmp_path / "exports").mkdir()
    (tmp_path / "exports" / "wide.tex").write_text("% environment table.\n\\rule{3.4in}{1pt}")
    assert "Overfull" in compile_article(tmp_path / "exports")


def test_figure_size_and_font_size(directory):
    for path in directory.glob("*.pdf"):
        width, height = read_pdf_inches(path)
        assert round(width, 3) in (3.3, 6.9) and height <= 8.3, path.name
        # At this zoom, sizes are rounded to thirds of a point.
        page = ElementTree.fromstring(run_program("pdftohtml", "-xml", "-stdout", "-zoom", 3, "-noroundcoord", path))
        sizes = [float(font.get("size")) for font in page.iter("fontspec")]
        assert min(sizes) > 3 * 7, path.name
        for text in page.iter("text"):
            left, text_width = float(text.get("left")), float(text.get("width"))
            assert -1 <= left <= left + text_width <= 3 * 72 * width + 1, (path.name, text.text)
