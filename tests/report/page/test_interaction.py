"""What a reader does on the page: compare support sets, open runs, sort, filter, reload, and use a phone."""

import numpy as np
import pytest
from helpers.synthetic_results import make_results
from selenium.webdriver import Keys

from svmbench.report.page.glossary import GLOSSARY
from svmbench.report.write import write_report

pytestmark = pytest.mark.slow

RUNS_TABLE = "[data-table=runs]"


def is_run_open(page):
    return page.evaluate("document.getElementById('run').open")


def read_column(page, table, heading):
    return [row[heading] for row in page.read_table(table)]


def read_box(page, selector):
    return page.map_elements(selector, "element => element.getBoundingClientRect().toJSON()")[0]


def test_support_differences_equal_those_of_results(browser, real_results, real_report):
    problems = real_results.pairs.problem[real_results.pairs.n_differ > 0]
    assert len(problems) > 1
    with browser.open_report(real_report) as page:
        for problem in problems:
            page.choose("#support-rows label:nth-child(1) select", problem)
            page.choose("#support-rows label:nth-child(2) select", "piqp")
            assert page.read_texts(".outcome") == ["Choose two different solvers."]
            page.choose("#support-rows label:nth-child(3) select", "libsvm")
            expected = real_results.get_support_differences(problem, "piqp", "libsvm")
            assert f"piqp and libsvm differ in {len(expected)} row" in page.read_texts(".outcome")[0]
            for row, expected_row in zip(page.read_table("#support-rows"), expected.head(15).itertuples(), strict=True):
                assert (int(row["row"]), row["role"], row["cause"]) == expected_row[1:4]
                multipliers = float(row["α of piqp"]), float(row["α of libsvm"])
                assert multipliers == pytest.approx(expected_row[4:], rel=1e-3, abs=0)
        page.toggle_solver("piqp")
        assert page.read_texts(".outcome")[0].startswith("Fewer than two")


def test_boundary_figure_circles_support_set_of_solver(browser, real_results, real_report):
    problem = real_results.pairs.problem[real_results.pairs.n_differ > 0].iloc[0]
    rings = "[data-figure=planes] .role-mark.mark-symbol > path[stroke='#c2185b']"

    def read_circled_rows(page):
        marks = page.map_elements(rings, "({__data__: mark}) => [mark.datum.problem, mark.datum.row, mark.size]")
        return [row for name, row, size in marks if name == problem and size]

    with browser.open_report(real_report) as page:
        assert read_circled_rows(page) == []
        for solver in ("libsvm", "piqp"):
            page.choose("[data-figure=planes] [aria-label='Solver to mark']", solver)
            alpha = real_results.solution(problem, solver).alpha
            assert read_circled_rows(page) == np.flatnonzero(alpha > 1e-6 * alpha.max()).tolist()


def test_verdict_opens_run_by_click_and_keyboard(browser, real_results, real_report):
    problem = real_results.runs.problem[0]
    with browser.open_report(real_report) as page:
        page.click(".verdict-grid td button", "error")
        assert page.read_texts("#run-title") == [f"failing on {problem}"]
        assert "no factorisation" in page.read_texts("#run [data-part=facts]")[0]
        assert "pivot <b>7</b> is singular" in page.read_texts("#run [data-part=output]")[0]
        assert page.read_texts("#run [data-part=command]")[0].startswith("svmbench run --data='duplicated[n=40,d=2]' ")
        page.press_key(Keys.ESCAPE)
        assert not is_run_open(page)

        page.evaluate("arguments[0].focus()", page.find(".verdict-grid td button"))
        page.press_key(Keys.TAB)
        page.press_key(Keys.ENTER)
        assert is_run_open(page) and page.read_texts("#run-title") == [f"piqp on {problem}"]
        steps = real_results.steps.query("problem == @problem and solver == 'piqp'").fillna({"tol": np.inf})
        expected_gaps = steps.groupby("tol").gap.max().iloc[::-1].tolist()
        assert list(map(float, read_column(page, "#run", "gap"))) == pytest.approx(expected_gaps, rel=0.05, abs=0)
        assert read_column(page, "#run", "setting")[0] == "defaults"
        page.press_key(Keys.ESCAPE)
        assert "piqp on" in page.evaluate("document.activeElement.ariaLabel")


def test_terms_explained_where_they_appear(browser, real_report):
    with browser.open_report(real_report) as page:
        for container, topic, term in [
            ("header", "Accuracy", "gap"),
            ("[data-figure=verdicts]", "Problems", "l1"),
            ("[data-figure=verdicts]", "Verdicts", "error"),
            ("[data-figure=w]", "Problems", "w*"),
            ("#support-rows", "Problems", "α"),
            ("[data-figure=planes]", "Support vectors", "never"),
        ]:
            page.click(f"{container} .term[data-term='{term}']")
            assert page.read_texts("#definition:popover-open") == [f"{term} {GLOSSARY[topic][term]}"]
            page.press_key(Keys.ESCAPE)


@pytest.fixture(scope="module")
def long_report(tmp_path_factory):
    sizes = [1000, 250, 25, *range(2000, 2020)]
    runs = [
        {"problem": f"p[n={size}]", "solver": solver, "seconds": size / divisor}
        for size in sizes
        for solver, divisor in (("svm", 100), ("libsvm", 50))
    ]
    runs[0]["verdict"] = "timeout"
    return write_report(make_results(runs), tmp_path_factory.mktemp("report"))


def test_table_sorts_filters_and_paginates(browser, long_report):
    with browser.open_report(long_report) as page:
        page.click(f"{RUNS_TABLE} th button", "time")
        assert read_column(page, RUNS_TABLE, "time")[:5] == ["250 ms", "500 ms", "2.5 s", "5 s", "20 s"]
        page.choose(f"{RUNS_TABLE} [aria-label='Column to filter']", "solver")
        page.choose(f"{RUNS_TABLE} [aria-label='Value to keep']", "svm")
        assert set(read_column(page, RUNS_TABLE, "solver")) == {"svm"}
        page.click(f"{RUNS_TABLE} th button", "problem")
        assert read_column(page, RUNS_TABLE, "problem")[:3] == ["p[n=25]", "p[n=250]", "p[n=1000]"]

        page.click(f"{RUNS_TABLE} [aria-label=Next]")
        page.press_key(Keys.ENTER)
        assert page.read_texts(f"{RUNS_TABLE} .range") == ["16–23 of 23"]
        assert page.evaluate("[document.activeElement.ariaLabel, document.activeElement.ariaDisabled]") == [
            "Next",
            "true",
        ]
        page.click(f"{RUNS_TABLE} .active-filters button")
        page.find(f"{RUNS_TABLE} input").send_keys("2019")
        assert read_column(page, RUNS_TABLE, "solver") == ["svm", "libsvm"]


def test_view_survives_reload(browser, long_report):
    def read_view(page):
        checked = page.map_elements("#solvers input", "input => input.checked")
        theme = page.evaluate("document.documentElement.style.colorScheme")
        return checked, theme, page.read_texts("table, .findings, .range, #run[open]")

    with browser.open_report(long_report) as page:
        initial_view = read_view(page)
        page.toggle_solver("libsvm")
        page.choose("#theme", "dark")
        page.choose(f"{RUNS_TABLE} [aria-label='Column to filter']", "verdict")
        page.choose(f"{RUNS_TABLE} [aria-label='Value to keep']", "optimal")
        for _ in range(2):
            page.click(f"{RUNS_TABLE} th button", "time")
        page.click(f"{RUNS_TABLE} [aria-label=Next]")
        page.click("nav a", "Speed")
        page.click(f"{RUNS_TABLE} .open-run")
        page.wait_until(lambda: page.evaluate("history.state?.scrollY === scrollY"))
        view, scroll_position = read_view(page), page.evaluate("scrollY")
        assert is_run_open(page) and view != initial_view
        page.reload()
        assert read_view(page) == view
        assert page.evaluate("scrollY") == pytest.approx(scroll_position, abs=50)


def test_binary_problems_grouped_under_their_model(browser, tmp_path):
    runs = [
        {"problem": f"digits ({part}) l1 C=1", "dataset": "digits", "part": part, "solver": solver, "seconds": 2.0}
        for part in ("0 vs 1", "0 vs 2", "1 vs 2")
        for solver in "ab"
    ]
    runs[3]["verdict"] = "wrong"
    with browser.open_report(write_report(make_results(runs), tmp_path)) as page:
        assert page.read_texts(".verdict-grid td") == ["6 s", "wrong"]
        page.click(".verdict-grid th button", "3 binary problems")
        assert page.read_texts(".verdict-grid .part") == ["0 vs 12 s2 s", "0 vs 22 swrong", "1 vs 22 s2 s"]
        assert page.evaluate("document.activeElement.ariaExpanded") == "true"
        assert page.save_figure("verdicts", "csv").count(b"\r\n") == 1 + 2 + 6


def test_narrow_screen(browser, tmp_path):
    dataset = "satimage[subsample=600,scale=standard,positive=3]"
    runs = [
        {"problem": f"{dataset} l1 C={C} rbf gamma=0.5", "dataset": dataset, "solver": f"solver{index}", "seconds": 1.0}
        for C in (1, 10)
        for index in range(6)
    ]
    runs[-1] |= {"verdict": "timeout", "message": "no solution within 60 s"}
    with browser.open_report(write_report(make_results(runs), tmp_path), 390, 800) as page:
        grid = "[data-figure=verdicts]"
        page.wait_until(lambda: page.find(f"{grid} .scroll-hint").is_displayed())
        page.find(".verdict-grid td button", "timeout")
        assert page.map_elements(f"{grid} .scroll", "region => region.scrollLeft")[0] > 100
        difference = ".verdict-grid tbody tr:last-child th span:not(.muted)"
        assert page.read_texts(difference) == ["C=10 "]
        box = read_box(page, difference)
        assert (
            page.evaluate("document.elementFromPoint(...arguments).textContent", box["x"] + 5, box["y"] + 5) == "C=10 "
        )

        page.tap(".verdict-grid td button", "timeout")
        page.wait_until(lambda: is_run_open(page))
        assert "no solution within 60 s" in page.read_texts("#run dd")
        page.tap("#run [data-part=close]")
        page.wait_until(lambda: not is_run_open(page))

        page.find(RUNS_TABLE)
        switches = read_box(page, "#solvers")
        assert switches["top"] == 0 and switches["height"] < 100
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
