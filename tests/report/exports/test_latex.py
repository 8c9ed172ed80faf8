import re

import pandas as pd
from helpers.synthetic_results import make_results

from svmbench.report.exports import problem_times
from svmbench.report.exports.latex import escape_latex, iterate_table_pages
from svmbench.report.exports.text_layout import estimate_width, shorten_solver_names, wrap_text
from svmbench.report.summary import Summary


def read_rows(page):
    """Return the cells of each line between the second rule and the third."""
    body = page.split("\\hline\n")[2].removeprefix(r"\rule{0pt}{9pt}")
    return [line.split(" & ") for line in re.findall(r"^(.*) \\\\", body, re.MULTILINE)]


def test_special_characters_are_escaped():
    expected = r"{[}a{]} 5\% \& \textbackslash{}input\{x\} -{}-flag \'{e} \o{} $\lambda$ (U+4E2D)"
    assert escape_latex("[a] 5% & \\input{x} --flag e\u0301 ø λ 中") == expected


def test_wrapping_keeps_every_character():
    text = "satimage[subsample=600,scale=standard] " + "W" * 30
    lines = wrap_text(text, 12)
    assert "".join(lines).replace(" ", "") == text.replace(" ", "") and max(map(estimate_width, lines)) <= 12


def test_shortened_names_stay_distinct():
    labels = shorten_solver_names(["cvxpy[solver=CLARABEL]", *(f"{'x' * 40}{index}{'x' * 40}" for index in range(3))])
    assert len(set(labels.values())) == 4 and labels["cvxpy[solver=CLARABEL]"] == "cvxpy[solver=CLARABEL]"


def test_pages_have_every_cell_once_with_its_key():
    table = pd.DataFrame({"name": [f"r{index // 2}" for index in range(150)], "C": [1, 2] * 75})
    table = table.assign(
        **{f"x{column}": range(10**6 + 150 * column, 10**6 + 150 * (column + 1)) for column in range(20)}
    )
    cells = [
        (name, int(C), int(value.replace(",", "")))
        for page in iterate_table_pages(table)
        for name, C, *values in read_rows(page)
        for value in values
    ]
    expected = table.melt(["name", "C"])[["name", "C", "value"]].itertuples(index=False, name=None)
    assert sorted(cells) == sorted(expected)


def test_problem_times_mark_shortest_scored_time():
    runs = [
        {"problem": "p l1 C=1", "solver": "a", "seconds": 2.0, "own": True},
        {"problem": "p l1 C=1", "solver": "b", "seconds": 0.5, "seconds_low": 0.25, "seconds_high": 1.5},
        {"problem": "p l1 C=1", "solver": "c", "seconds": 0.1, "emulated": True},
        {"problem": "q l1 C=1", "solver": "a", "seconds": 3.0, "own": True},
        {"problem": "q l1 C=1", "solver": "b", "seconds": 0.1, "verdict": "wrong"},
        {"problem": "q l1 C=1", "solver": "c", "verdict": "unsupported"},
        {"problem": "r l1 C=1", "solver": "a", "seconds": 1.0, "ranked": False},
    ]
    table = problem_times.build_problem_times(Summary(make_results(runs)), 1e-6)
    (page,) = problem_times.iterate_latex_pages(table, 1e-6)
    assert read_rows(page) == [
        ["p", "2 s", r"\textbf{500 ms}", "emulated"],
        ["", "", "(250--1,500)", ""],
        ["q", r"\textbf{3 s}", "wrong", "--"],
    ]
    assert "set & a{*} & b & c" in page
    markdown = problem_times.format_markdown(table, 1e-6)
    assert "**500 ms** (250–1,500)" in markdown and "All problems: l1 C=1." in markdown


def test_problem_times_keep_classes_in_row_labels():
    runs = [{"problem": f"iris ({label} vs rest) l1 C=1", "solver": "a", "seconds": 1.0} for label in (0, 1)]
    table = problem_times.build_problem_times(Summary(make_results(runs)), 1e-6)
    (page,) = problem_times.iterate_latex_pages(table, 1e-6)
    assert [row[0] for row in read_rows(page)] == ["iris (0 vs rest)", "iris (1 vs rest)"]
