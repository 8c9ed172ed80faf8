import subprocess
import sys
from xml.etree import ElementTree

import pandas as pd
from helpers.synthetic_results import INJECTION_STRINGS, make_random_results

import svmbench as sb
from svmbench.report.write import write_report


def run_svmbench(*arguments):
    return subprocess.run([sys.executable, "-m", "svmbench", *map(str, arguments)], capture_output=True, text=True)


def test_report_command_writes_page_and_exports(tmp_path):
    results = sb.run(data="overlap[n=40,d=2]", solvers=["libsvm", "piqp"], repeat=1, out=tmp_path, report=False)
    process = run_svmbench("report", tmp_path)
    assert process.returncode == 0, process.stderr
    assert "libsvm" in process.stdout and "libsvm" in (tmp_path / "report.html").read_text()
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "runs.parquet"), results.runs)
    assert pd.read_csv(tmp_path / "runs.csv", dtype=str).gap.map(float).tolist() == results.runs.gap.tolist()
    file_names = {path.name for path in (tmp_path / "exports").iterdir()}
    assert {"summary.md", "solvers.csv", "solvers.parquet", "solvers.md", "solvers.tex", "planes.svg"} <= file_names
    assert (tmp_path / "exports" / "profile.pdf").read_bytes().startswith(b"%PDF")


def test_empty_directory_is_one_line_error(tmp_path):
    process = run_svmbench("report", tmp_path)
    assert process.returncode == 2 and len(process.stderr.splitlines()) == 1
    assert list(tmp_path.iterdir()) == []


def test_figures_and_notebook_escape_names(tmp_path, capfd):
    results = make_random_results(INJECTION_STRINGS, INJECTION_STRINGS[:2])
    write_report(results, tmp_path, exports=True)
    assert capfd.readouterr() == ("", "")  # where Vega reports its errors
    figures = [ElementTree.parse(path) for path in (tmp_path / "exports").glob("*.svg")]
    assert len(figures) >= 8
    tags = {node.tag.split("}")[1] for figure in figures for node in figure.iter()}
    assert tags <= {"svg", "g", "path", "rect", "line", "text", "tspan"}
    assert pd.read_parquet(tmp_path / "runs.parquet").solver.unique().tolist() == INJECTION_STRINGS
    notebook = ElementTree.fromstring(results._repr_html_())
    assert INJECTION_STRINGS[0] in [cell.text for cell in notebook.iter("td")]


def test_stale_exports_removed(tmp_path):
    write_report(make_random_results(["a", "b"], ["x", "y", "z"]), tmp_path, exports=True)
    assert (tmp_path / "exports" / "accuracy-2.svg").exists()
    (tmp_path / "exports" / "notes.md").write_text("mine")
    write_report(make_random_results(["a"], ["x"]), tmp_path, exports=True)
    file_names = {path.name for path in (tmp_path / "exports").iterdir()}
    assert "notes.md" in file_names and not {"accuracy-2.svg", "overlap.svg", "supports.tex"} & file_names
