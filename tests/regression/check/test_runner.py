import shutil
import subprocess
import sys
from math import inf, nan
from xml.etree import ElementTree

import pytest
from helpers.seeded_bugs import CORRECT_SOLVER_PATH

import svmbench as sb
from svmbench.regression.check import exports
from svmbench.regression.check.baseline import Baseline, BaselineEntry
from svmbench.regression.check.comparison import compare_baselines
from svmbench.regression.check.directory_comparison import check_directories
from svmbench.regression.check.runner import run_check
from svmbench.results.merge import merge_results

FORMAT_1_TEXT = (
    "# svmbench baseline, format 1\n# target: 1e-06\nproblem\tsolver\tverdict\tgap\tdefault_gap\ttime\tthreshold\n"
    "a l1\tmine\toptimal\t1.0e-06\t2.0e-04\t0.5\t1.25\nb l2\tmine\ttimeout\t-\tinf\t-\t2\n"
)
OPTIMAL_ENTRY = BaselineEntry("optimal", 1e-6, 1e-4, 1.0)
DATA = "overlap[n=30,d=2]"

pytestmark = pytest.mark.slow


def write_solver(directory, statement="pass"):
    path = directory / "mine.py"
    path.write_text(
        CORRECT_SOLVER_PATH.read_text().replace("    return sb.Solution", f"    {statement}\n    return sb.Solution")
    )
    return path


def run_check_command(*arguments):
    return subprocess.run([sys.executable, "-m", "svmbench", "check", *arguments], capture_output=True, text=True)


@pytest.mark.parametrize(
    ("old_entry", "new_entry", "kind", "status"),
    [
        (OPTIMAL_ENTRY, BaselineEntry("optimal", 1e-6, 3e-4, 1.2), "same", 0),
        (OPTIMAL_ENTRY, BaselineEntry("optimal", 1e-6, 1e-4, 1.3), "slower", 3),
        (BaselineEntry("optimal", time=1, threshold=2), BaselineEntry("optimal", time=1.9), "same", 0),
        (OPTIMAL_ENTRY, BaselineEntry("optimal", 1e-6, 1e-4, 0.5), "faster", 0),
        (OPTIMAL_ENTRY, BaselineEntry("optimal", 1e-6, 1e-2, 9), "worse", 1),
        (OPTIMAL_ENTRY, BaselineEntry("optimal", 1e-6, inf), "worse", 1),
        (OPTIMAL_ENTRY, BaselineEntry("inaccurate", 2e-6), "worse", 1),
        (OPTIMAL_ENTRY, BaselineEntry("crash"), "worse", 1),
        (OPTIMAL_ENTRY, BaselineEntry("unsupported"), "worse", 1),
        (BaselineEntry("inaccurate", 1e-5), BaselineEntry("inaccurate", 1e-3), "worse", 1),
        (BaselineEntry("timeout"), OPTIMAL_ENTRY, "better", 0),
        (BaselineEntry("timeout"), BaselineEntry("timeout"), "same", 4),
        (OPTIMAL_ENTRY, None, "vanished", 4),
        (None, OPTIMAL_ENTRY, "new", 4),
        (None, BaselineEntry("wrong"), "worse", 1),
    ],
)
def test_change_kind_and_exit_status(old_entry, new_entry, kind, status):
    old, new = (Baseline({("p", "s"): entry} if entry else {}) for entry in (old_entry, new_entry))
    result = compare_baselines(old, new, [])
    assert (result.changes[0].kind, result.status) == (kind, status)


def test_format_1_round_trip_is_sorted(tmp_path):
    path = tmp_path / "baseline"
    path.write_bytes(b"\xef\xbb\xbf" + FORMAT_1_TEXT.replace("\n", "\r\n").encode())
    baseline = Baseline.read(path)
    assert baseline.entries["a l1", "mine"] == BaselineEntry("optimal", 1e-6, 2e-4, 0.5)
    Baseline(dict(reversed(baseline.entries.items())), baseline.settings).write(path)
    assert path.read_text() == FORMAT_1_TEXT


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("my notes", "not a svmbench baseline"),
        (FORMAT_1_TEXT.replace("format 1", "format 2"), "format 2"),
        (FORMAT_1_TEXT + "<<<<<<< HEAD\n", "line 6"),
        (FORMAT_1_TEXT.replace("timeout", "fine"), "line 5"),
        (FORMAT_1_TEXT.replace("b l2", "a l1"), "twice"),
    ],
)
def test_invalid_baseline_is_rejected_and_not_overwritten(tmp_path, text, message):
    (tmp_path / "file").write_text(text)
    with pytest.raises(sb.SvmbenchError, match=message):
        run_check(None, tmp_path / "file", update=True)
    assert (tmp_path / "file").read_text() == text


def test_update_preserves_thresholds_and_stable_times():
    old = Baseline(
        {("p", "s"): BaselineEntry("optimal", time=1.0, threshold=3), ("q", "s"): BaselineEntry("optimal", time=1.0)}
    )
    new = Baseline({("p", "s"): BaselineEntry("optimal", time=1.02), ("q", "s"): BaselineEntry("optimal", time=1.2)})
    assert [(entry.time, entry.threshold) for entry in new.inherit_from(old).entries.values()] == [
        (1.0, 3),
        (1.2, 1.25),
    ]


def test_exports_escape_names():
    name = "<b>a|b</b> [x](y) \x1b"
    old = Baseline({(name, "s"): OPTIMAL_ENTRY, ("removed", "s"): OPTIMAL_ENTRY, ("unchanged", "s"): OPTIMAL_ENTRY})
    result = compare_baselines(
        old, Baseline({(name, "s"): BaselineEntry("error", nan, message="a\nb"), ("unchanged", "s"): OPTIMAL_ENTRY}), []
    )
    suite = ElementTree.fromstring(exports.format_junit(result))[0]
    assert [suite.get(count) for count in ("tests", "failures", "skipped")] == ["3", "1", "1"]
    assert suite[0].get("name").startswith("<b>a|b</b>")
    assert r"| worse | \<b\>a\|b\</b\> \[x\](y)   | s | optimal → error (a b) |" in exports.format_markdown(result)
    assert (
        ElementTree.fromstring(exports.format_junit(compare_baselines(old, Baseline({}), [])))[0].get("errors") == "1"
    )


def test_check_reruns_solver_and_distinguishes_worse_from_slower(tmp_path):
    baseline = tmp_path / "baseline.tsv"
    arguments = ["--data", DATA, "--solver", write_solver(tmp_path), "--baseline", baseline]
    assert run_check_command(*arguments).returncode == 2
    assert run_check_command(*arguments, "--update").returncode == 0
    # A threshold far above timing noise. benchmarks/regression_slowdown.py measures small slowdowns.
    baseline.write_text(baseline.read_text().replace("\t1.25", "\t4"))
    assert run_check_command(*arguments).returncode == 0
    write_solver(tmp_path, "__import__('time').sleep(0.1)")
    assert run_check_command(*arguments, "--junit", tmp_path / "ci" / "junit.xml").returncode == 3
    assert ElementTree.parse(tmp_path / "ci" / "junit.xml").find(".//failure").get("message").startswith("slower")
    write_solver(tmp_path, "b = -b")
    assert run_check_command(*arguments, "--no-timing", "--markdown", tmp_path / "summary.md").returncode == 1
    assert "optimal → wrong" in (tmp_path / "summary.md").read_text()


def test_custom_control_and_run_without_measurements(tmp_path):
    path, suite = tmp_path / "baseline.tsv", {"data": DATA, "solvers": [write_solver(tmp_path)]}
    assert run_check(suite, path, update=True, control="ipm").status == 0
    baseline_text = path.read_text()
    assert "# control: ipm" in baseline_text
    with pytest.raises(sb.SvmbenchError, match="target"):
        run_check(suite, path, target=1e-3)
    assert run_check(suite, path, C=2).status == 4
    write_solver(tmp_path, "raise ValueError")
    assert run_check(suite, path, update=True).status == 4
    assert path.read_text() == baseline_text


def test_interrupted_directory_is_refused_until_finished(tmp_path):
    def interrupt(event):
        if event.kind == "run":
            raise KeyboardInterrupt

    suite = {"data": DATA, "C": [1, 2, 4], "solvers": [write_solver(tmp_path)], "repeat": 1, "analyze": False}
    old, new, merged = tmp_path / "old", tmp_path / "new", tmp_path / "merged"
    sb.run(suite, out=old, report=False)
    with pytest.raises(KeyboardInterrupt):
        sb.run(suite, out=new, report=False, on_event=interrupt)
    process = run_check_command(new, "--baseline", old, "--no-timing")
    assert process.returncode == 2 and "interrupted" in process.stderr and "svmbench run" in process.stderr
    merge_results([new], merged)
    with pytest.raises(sb.SvmbenchError, match="merge again"):
        check_directories(merged, old, timing=False)
    sb.run(suite, out=new, report=False)
    assert check_directories(new, old, timing=False).status == 0


def test_directory_comparison(tmp_path):
    for name, statement in {"old": "pass", "slow": "__import__('time').sleep(0.1)", "bad": "b = -b"}.items():
        solvers = [write_solver(tmp_path, statement), "ipm"]
        sb.run(data=DATA, solvers=solvers, out=tmp_path / name, report=False, repeat=3)
    old = tmp_path / "old"
    assert check_directories(old, old).status == 0
    copied = run_check_command(shutil.copytree(old, tmp_path / "copy"), "--baseline", old)
    assert (copied.returncode, copied.stdout) == (0, "passed: 2 same; 2 of 2 times compared, 1.00x\n")
    assert check_directories(tmp_path / "slow", old).status == 3
    assert check_directories(tmp_path / "slow", old, control="ipm").status == 3
    assert check_directories(tmp_path / "slow", old, timing=False).status == 0
    assert run_check_command(tmp_path / "bad", "--baseline", old).returncode == 1
