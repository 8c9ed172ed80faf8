"""What is drawn in an exported SVG."""

import re
from xml.etree import ElementTree

import pytest
from helpers.synthetic_results import make_results

from svmbench.report.exports.figures import iterate_pages
from svmbench.report.figures import FIGURE_BUILDERS
from svmbench.report.summary import Summary

SOLVERS = [f"s{index}" for index in range(10)]


def render_pages(name, results):
    summary = Summary(results)
    return [ElementTree.fromstring(page.svg) for page in iterate_pages(name, FIGURE_BUILDERS[name](summary), summary)]


def find_elements(svg, class_name, tag):
    groups = (group for group in svg.iter() if class_name in group.get("class", ""))
    return [element for group in groups for element in group.iterfind(f".//{{*}}{tag}")]


@pytest.fixture(scope="module")
def accuracy_svg():
    """Each solver's second tolerance takes longer than its third, which is more accurate."""
    runs = [{"problem": "p", "solver": solver, "seconds": 1.0} for solver in SOLVERS]
    steps = [
        {"problem": "p", "solver": solver, "tol": gap, "gap": gap, "seconds": seconds * (index + 1)}
        for index, solver in enumerate(SOLVERS)
        for gap, seconds in [(1e-2, 1), (1e-3, 5), (1e-5, 2), (1e-7, 9)]
    ]
    (svg,) = render_pages("accuracy", make_results(runs, steps))
    return svg


def test_lines_run_forwards_in_time(accuracy_svg):
    lines = find_elements(accuracy_svg, "mark-line", "path")
    assert len(lines) == len(SOLVERS)
    for line in lines:
        x = list(map(float, re.findall(r"[ML]([\d.]+),", line.get("d"))))
        assert len(x) == 3 and x == sorted(x)
    assert len(find_elements(accuracy_svg, "mark-symbol", "path")) == 4 * len(SOLVERS)


def test_key_has_each_line_and_solvers_differ_without_color(accuracy_svg):
    key_paths = find_elements(accuracy_svg, "key", "path")[: 2 * len(SOLVERS)]
    lines, markers = key_paths[::2], key_paths[1::2]

    def get_style(line):
        return line.get("stroke"), line.get("stroke-dasharray")

    assert set(map(get_style, lines)) == set(map(get_style, find_elements(accuracy_svg, "mark-line", "path")))
    assert len({marker.get("d") for marker in markers}) == len(SOLVERS)
    assert len({line.get("stroke-dasharray") for line in lines}) == 8
    labels = [text.text for text in find_elements(accuracy_svg, "key", "text")]
    assert labels[: len(SOLVERS) + 1] == [*SOLVERS, "target, 1e-6"]


def test_axis_fits_data(accuracy_svg):
    labels = [text.text for text in find_elements(accuracy_svg, "role-axis-label", "text")]
    assert [label for label in labels if "e-" in label] == [f"1e-{exponent}" for exponent in range(7, 1, -1)]


def test_split_grid_has_one_shortest_time():
    runs = [{"problem": "p", "solver": solver, "seconds": index + 1.0} for index, solver in enumerate(SOLVERS)]
    pages = render_pages("verdicts", make_results(runs))
    cells = [text for svg in pages for text in find_elements(svg, "mark-text role-mark", "text")]
    assert len(pages) == 2 and [cell.text for cell in cells] == [f"{index + 1} s" for index in range(10)]
    assert [cell.text for cell in cells if cell.get("font-weight") == "bold"] == ["1 s"]


@pytest.mark.parametrize(("distance", "bound"), [(0.0, 1.7976e308), (1.7976e308, 0.0)])
def test_largest_float_is_drawn(distance, bound):
    runs = [
        {"problem": "p", "solver": "a", "w_distance": distance, "w_error": bound},
        {"problem": "q", "solver": "a", "w_distance": 0.1, "w_error": 1.0},
    ]
    (svg,) = render_pages("w", make_results(runs))
    assert len(find_elements(svg, "mark-symbol", "path")) == 2
