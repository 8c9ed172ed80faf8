"""The page's figures: drawn, saved, themed and accessible."""

import csv
import io
import os
import struct
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from helpers.synthetic_results import INJECTION_STRINGS, make_results
from selenium.webdriver import ActionChains

from svmbench.report.escaping import replace_control_characters
from svmbench.report.figures.vega import SOLVER_COLORS
from svmbench.report.write import write_report

pytestmark = pytest.mark.slow
in_chromium_only = pytest.mark.parametrize("browser", ["chromium"], indirect=True)

FIGURE_NAMES = [
    "profile", "verdicts", "defaults", "objective", "w", "accuracy", "scaling", "differences", "overlap", "planes",
]  # fmt: skip


def read_saved_csv(page, figure):
    return list(csv.DictReader(io.StringIO(page.save_figure(figure, "csv").decode())))


def read_saved_svg_texts(page, figure):
    return set(ElementTree.fromstring(page.save_figure(figure, "svg")).itertext())


@pytest.mark.parametrize("width", [1280, 390])
def test_real_run_draws_all_figures_and_hides_solver(browser, real_report, width):
    with browser.open_report(real_report, width) as page:
        assert page.evaluate("navigator.onLine") is False
        assert page.map_elements("[data-figure]", "figure => figure.dataset.figure") == FIGURE_NAMES
        for figure in set(FIGURE_NAMES) - {"verdicts"}:
            marks = f"[data-figure={figure}] .role-mark > path"
            assert sum(page.map_elements(marks, "mark => mark.getBoundingClientRect().width > 0")) >= 2, figure
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert len(page.read_table("[data-table=structural_risk]")) == 4

        page.toggle_solver("libsvm")
        assert "libsvm" not in " ".join(page.read_texts("figure, .findings"))
        # The remaining solver keeps the second colour.
        lines = "[data-figure=accuracy] .role-mark.mark-line > path"
        assert set(page.map_elements(lines, "line => line.getAttribute('stroke')")) == {SOLVER_COLORS[1]}


@in_chromium_only
def test_iterative_run_has_convergence_curves(browser, iterative_report):
    with browser.open_report(iterative_report) as page:
        for figure in ("convergence_time", "convergence_epochs"):
            assert len(page.read_texts(f"[data-figure={figure}] .role-mark.mark-line > path")) == 2
            bands = f"[data-figure={figure}] .role-mark.mark-area > path"
            band, _ = page.map_elements(bands, "band => band.getBoundingClientRect().toJSON()")
            assert band["width"] > 100 and band["height"] > 20
        assert {solver for (solver,) in page.read_marks("accuracy", "symbol", "solver")} == {"libsvm"}
        assert [row["success rate"] for row in page.read_table("[data-table=success_rates]")] == ["50%"]
        page.click(".verdict-grid .open-run")
        assert [(row["setting"], row["calls"]) for row in page.read_table("#run")] == [("best iterate", "2")]


def test_profile_recomputed_and_saved_without_hidden_solver(browser, tmp_path):
    times = {"fast": [1, 1, 1, np.nan], "medium": [2, 8, np.nan, np.nan], "slow": [4, 4, 16, np.nan]}
    runs = [
        {"problem": f"p{index}", "solver": solver, "seconds": seconds, "verdict": "optimal" if seconds > 0 else "crash"}
        for solver in times
        for index, seconds in enumerate(times[solver])
    ]

    def get_curve(page, solver):
        points = page.read_marks("profile", "symbol", "solver", "edge", "ratio", "fraction")
        return {ratio: fraction for name, edge, ratio, fraction in points if name == solver and edge != "right"}

    with browser.open_report(write_report(make_results(runs), tmp_path)) as page:
        assert get_curve(page, "fast") == {1: 0.75}
        assert get_curve(page, "medium") == {1: 0, 2: 0.25, 8: 0.5}
        assert get_curve(page, "slow") == {1: 0, 4: 0.5, 16: 0.75}
        page.toggle_solver("fast")
        assert get_curve(page, "medium") == {1: 0.25, 2: 0.5}
        assert get_curve(page, "slow") == {1: 0.5, 2: 0.75}
        assert sorted(",".join(row.values()) for row in read_saved_csv(page, "profile")) == [
            "p0,medium,2,1,0.25", "p0,slow,4,2,0.75", "p1,medium,8,2,0.5", "p1,slow,4,1,0.5", "p2,slow,16,1,0.5",
        ]  # fmt: skip
        for figure in ("profile", "verdicts"):
            assert read_saved_svg_texts(page, figure) & times.keys() == {"medium", "slow"}
        page.toggle_solver("medium")
        page.toggle_solver("slow")
        assert page.read_marks("profile", "symbol") == []


def test_every_figure_saved_in_every_format(browser, real_report):
    with browser.open_report(real_report) as page:
        for figure in FIGURE_NAMES:
            svg = ElementTree.fromstring(page.save_figure(figure, "svg"))
            assert len(svg.findall(".//{*}path")) > 5
            if figure != "verdicts":
                assert "".join(svg.itertext()) == page.read_texts(f"[data-figure={figure}] svg")[0]
            png = page.save_figure(figure, "png")
            assert png.startswith(b"\x89PNG")
            expected_size = [2 * float(svg.get(name)) for name in ("width", "height")]
            assert struct.unpack(">II", png[16:24]) == pytest.approx(expected_size, abs=2)
            rows = read_saved_csv(page, figure)
            assert [column for column in rows[0] if not any(row[column] for row in rows)] == [], figure


def test_names_stay_text(browser, injection_report):
    names = list(map(replace_control_characters, INJECTION_STRINGS))
    with browser.open_report(injection_report) as page:
        assert [text[1:] for text in page.read_texts("#solvers label")] == names
        ActionChains(page.driver, 0).move_to_element(
            page.find("[data-figure=w] .role-mark.mark-symbol > path")
        ).perform()
        page.wait_until(lambda: any(name in page.read_texts("#tooltip dd") for name in names))
        page.click(".verdict-grid td:nth-child(3) button")
        assert page.read_texts("#run [data-part=output]")[0].startswith(f"{names[1]} on {names[0]}")
        page.click("#run [data-part=close]")
        assert page.read_texts("img") == [] and len(page.read_texts("script")) == 4
        assert page.evaluate("window.attacked") is None

        page.toggle_solver(names[-1])
        saved_solvers = {row["solver"] for row in read_saved_csv(page, "verdicts")}
        assert saved_solvers == {f"'{name}" if name.startswith("=") else name for name in names[:-1]}
        svg = ElementTree.fromstring(page.save_figure("w", "svg"))
        assert {node.tag.split("}")[1] for node in svg.iter()} <= {"svg", "g", "path", "rect", "line", "text", "tspan"}
        assert any(text.startswith("<img src=x") for text in svg.itertext())


def test_dark_theme_applies_to_page_and_saved_figure(browser, real_report):
    def read_backgrounds(page):
        saved_background = ElementTree.fromstring(page.save_figure("w", "svg")).find("{*}rect").get("fill")
        return page.evaluate("getComputedStyle(document.body).backgroundColor"), saved_background

    with browser.open_report(real_report, fragment="#theme=light") as page:
        assert read_backgrounds(page) == ("rgb(255, 255, 255)", "#ffffff")
        page.choose("#theme", "dark")
        assert read_backgrounds(page) == ("rgb(20, 24, 29)", "#14181d")


@in_chromium_only
@pytest.mark.skipif("AXE_CORE" not in os.environ, reason="AXE_CORE is not set to the path of axe.min.js")
@pytest.mark.parametrize(("theme", "width"), [("light", 1280), ("dark", 390)])
def test_no_serious_accessibility_violation(browser, real_report, injection_report, theme, width):
    def find_violations(page):
        violations = page.evaluate("axe.run({resultTypes: ['violations']}).then(results => results.violations)")
        return [
            (violation["id"], violation["nodes"][0]["html"], violation["nodes"][0]["failureSummary"])
            for violation in violations
            if violation["impact"] in ("serious", "critical")
        ]

    for report in (real_report, injection_report):  # the second has every verdict
        with browser.open_report(report, width, fragment=f"#theme={theme}") as page:
            page.driver.execute_script(Path(os.environ["AXE_CORE"]).read_text())
            assert find_violations(page) == []
            page.click(".verdict-grid td:last-child button")
            assert find_violations(page) == []


@in_chromium_only
@pytest.mark.parametrize("verdict", ["optimal", "wrong", "timeout", "infeasible", "unsupported", None])
def test_page_with_at_most_one_run(browser, tmp_path, verdict):
    runs = [{"problem": "p", "solver": "a", "verdict": verdict, "seconds": 0.1, "gap": np.inf}] if verdict else []
    with browser.open_report(write_report(make_results(runs, timeout=None), tmp_path)) as page:
        assert len(page.read_texts(".verdict-grid td button")) == len(runs)
        if runs:
            page.click(".verdict-grid td button")
            assert page.read_texts("#run dd")[0] == verdict
        assert not {"nan", "null", "undefined"} & set(page.evaluate("document.body.innerText").lower().split())
