"""The commands run, merge and list, as a user types them."""

import subprocess
import sys

import pandas as pd


def run_svmbench(*arguments, cwd=None, python_options=()):
    command = [sys.executable, *python_options, "-m", "svmbench", *arguments]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True)


def test_csv_table_run_reported_and_merged(tmp_path):
    rows = [f"{i},{i % 7},{i % 5 + 3 * (i % 2)},{'sick' if i % 2 else 'well'}" for i in range(24)]
    (tmp_path / "ward.csv").write_text("\n".join(["id,a,b,outcome", *rows]))
    data_options = "--data ward.csv --label outcome --positive sick --drop id --scale standard --split 0.25"
    process = run_svmbench("run", *data_options.split(), *["-C", "1", "-C", "10", "--solver", "ipm"], cwd=tmp_path)
    assert process.returncode == 0, process.stderr
    assert "18 rows, 2 features, label 'outcome', positive class sick" in process.stderr
    assert "ipm" in process.stdout and (tmp_path / "results" / "report.html").exists()
    assert process.stderr.endswith("results/report.html\n")
    runs = pd.read_csv(tmp_path / "results" / "runs.csv")
    assert runs[["C", "verdict"]].values.tolist() == [[1, "optimal"], [10, "optimal"]]

    assert run_svmbench("merge", "results", "--out", "all", cwd=tmp_path).returncode == 0
    assert pd.read_csv(tmp_path / "all" / "runs.csv").equals(runs)


def test_fresh_and_reuse_exclude_each_other(tmp_path):
    process = run_svmbench("run", "--data", "iris", "--fresh", "--reuse", cwd=tmp_path)
    assert (process.returncode, process.stderr) == (2, "error: fresh and reuse exclude each other; pass only one\n")


def test_bad_input_is_one_line_and_status_2(tmp_path):
    process = run_svmbench("run", "--data", "iris", "--solver", "osq", cwd=tmp_path)
    assert (process.returncode, process.stderr) == (2, "error: unknown solver 'osq'; did you mean 'osqp'?\n")
    assert not list(tmp_path.iterdir())


def test_list_shows_all_names_and_crashing_plugin(tmp_path):
    (tmp_path / "bad-1.0.dist-info").mkdir()
    (tmp_path / "bad-1.0.dist-info" / "METADATA").write_text("Name: bad\nVersion: 1.0\n")
    (tmp_path / "bad-1.0.dist-info" / "entry_points.txt").write_text("[svmbench.solvers]\nbad = bad:solve\n")
    (tmp_path / "bad.py").write_text("import os; os.abort()")
    lines = {line.split()[0]: line for line in run_svmbench("list", cwd=tmp_path).stdout.splitlines() if line}
    assert {"smo", "libsvm", "spambase", "xor", "quick", "standard", "large"} <= lines.keys()
    assert "unavailable" in lines["bad"] and "SIGABRT" in lines["bad"]
    assert "all losses" in lines["smo"]


def test_help_imports_no_numerical_library():
    import_log = run_svmbench("run", "--help", python_options=["-X", "importtime"]).stderr
    assert "typer" in import_log and "numpy" not in import_log
