"""The store loses no finished run and shows no stale one."""

import random
import re
import resource
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from helpers import faulty_solvers
from helpers.faulty_solvers import make_two_point_problem

import svmbench as sb
from svmbench.results.merge import merge_results
from svmbench.results.store import STORE_FILENAME, open_store_for_writing

PLUGIN = """
import svmbench as sb

@sb.solver("mine", ladder=[1e-6], packages=["imaginary"])
def mine(problem, tol, note=""):
    from parts import size
    return sb.Solution(alpha=[size.HALF] * 2)
"""

# Prints each run as it is reported finished.
SCRIPT = """
import sys, faulty_solvers, svmbench as sb
sb.run(
    data=faulty_solvers.make_two_point_problem(), C=range(1, int(sys.argv[2]) + 1),
    out=sys.argv[1], repeat=2, report=False, analyze=False,
    solvers=[f"{faulty_solvers.__file__}:correct", f"{faulty_solvers.__file__}:correct[sleep_seconds=0.001]"],
    on_event=lambda event: event.kind == "run" and print(event.problem, event.solver, sep="|", flush=True),
)
"""

pytestmark = pytest.mark.slow


def start_script(directory, problem_count, **options):
    command = [sys.executable, "-c", SCRIPT, directory, str(problem_count)]
    return subprocess.Popen(
        command, cwd=Path(faulty_solvers.__file__).parent, stdout=subprocess.PIPE, text=True, **options
    )


def read_times(directory):
    return {f"{run.problem}|{run.solver}": run.seconds for run in sb.read_results(directory).runs.itertuples()}


def run_and_list_solvers(out, **arguments):
    """The results, and the solvers that had to be run for them under `reuse`."""
    events = []
    arguments = {
        "data": make_two_point_problem(),
        "solvers": faulty_solvers.correct,
        "repeat": 1,
        "report": False,
    } | arguments
    arguments["reuse"] = not arguments.get("fresh")
    results = sb.run(out=out, on_event=events.append, **arguments)
    return results, [event.solver for event in events if event.kind == "run"]


def test_random_kills_lose_no_finished_run(tmp_path):
    rng, finished, problem_count = random.Random(0), {}, 400
    for kill_index in range(20):
        with start_script(tmp_path, problem_count) as run:
            # Most kills occur among the commits, and some while the store is opened and its runs are restored.
            lines = [run.stdout.readline()] if kill_index % 4 != 2 else []
            time.sleep(rng.uniform(0, 0.06 if lines else 1.5))
            run.kill()
            reported = "".join([*lines, run.stdout.read()]).split("\n")[:-1]
        stored = read_times(tmp_path)
        assert not finished.keys() & reported, "a finished run was repeated"
        finished |= {name: stored[name] for name in reported}
        assert finished.items() <= stored.items()
    with start_script(tmp_path, problem_count) as run:
        assert not finished.keys() & run.stdout.read().splitlines()
    results = sb.read_results(tmp_path)
    assert len(finished) >= 15 and finished.items() <= read_times(tmp_path).items()
    assert len(results.runs) == 2 * problem_count and set(results.runs.repeats) == {2}
    assert set(results.runs.verdict) == {"optimal"} and results.problems.objective.notna().all()


def test_full_disk_reported_and_run_resumes(tmp_path):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (600_000, 600_000))

    with start_script(tmp_path, 30, preexec_fn=limit_file_size, stderr=subprocess.PIPE) as run:
        reported, errors = run.communicate()
    assert "the same command resumes" in errors.splitlines()[-1]
    before = {name: read_times(tmp_path)[name] for name in reported.splitlines()}
    with start_script(tmp_path, 30) as run:
        run.communicate()
    assert 0 < len(before) < len(read_times(tmp_path)) == 60
    assert before.items() <= read_times(tmp_path).items()


def test_run_reused_only_with_unchanged_inputs(tmp_path, monkeypatch):
    plugin, helper, out = tmp_path / "plugin.py", tmp_path / "parts" / "size.py", tmp_path / "out"
    plugin.write_text(PLUGIN)
    helper.parent.mkdir()
    helper.write_text("HALF = 0.5")
    overrides = {"solvers": [plugin, faulty_solvers.correct]}
    first, measured = run_and_list_solvers(out, **overrides)
    again, measured_again = run_and_list_solvers(out, **overrides)
    assert (measured, measured_again) == (["mine", "correct"], [])
    for name in ("runs", "steps", "pairs", "problems"):
        pd.testing.assert_frame_equal(getattr(again, name), getattr(first, name))
        pd.testing.assert_frame_equal(getattr(sb.read_results(out), name), getattr(first, name))

    helper.write_text("HALF = 0.4")  # a module imported only inside the function, edited to the same size
    edited, measured = run_and_list_solvers(out, **overrides)
    assert (measured, edited.runs.verdict.tolist()) == (["mine"], ["wrong", "optimal"])
    assert edited.pairs.w_distance.tolist() == [pytest.approx(0.2)]
    assert len(sb.read_results(out, everything=True).runs) == 2

    (tmp_path / "imaginary-2.0.dist-info").mkdir()
    (tmp_path / "imaginary-2.0.dist-info" / "METADATA").write_text("Name: imaginary\nVersion: 2.0\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert run_and_list_solvers(out, **overrides)[1] == ["mine"]

    assert run_and_list_solvers(out, fresh=True)[1] == ["correct"]
    assert run_and_list_solvers(out, target=1e-5)[1] == ["correct"]
    assert run_and_list_solvers(out, data=sb.Problem([[1.0], [-1.5]], [1, -1]))[1] == ["correct"]
    with closing(sqlite3.connect(out / STORE_FILENAME)) as connection, connection:
        connection.execute("UPDATE machines SET record = json_set(record, '$.host', 'elsewhere')")
    assert run_and_list_solvers(out)[1] == ["correct"]


def test_earlier_suites_hidden_but_retained(tmp_path):
    first, _ = run_and_list_solvers(tmp_path, C=[1, 2])
    (tmp_path / "runs.csv").write_text("of the first suite")
    second, measured = run_and_list_solvers(tmp_path, C=[3, 2])
    assert not (tmp_path / "runs.csv").exists()
    assert (second.runs.C.tolist(), len(measured)) == ([3, 2], 1)
    assert sb.read_results(tmp_path).problems.C.tolist() == [3, 2]
    assert sb.read_results(tmp_path, everything=True).runs.C.tolist() == [3, 2, 1]
    restored, measured = run_and_list_solvers(tmp_path, C=[1, 2])
    assert (restored.runs.seconds.tolist(), measured) == (first.runs.seconds.tolist(), [])


def test_lock_rejects_writer_but_not_reader(tmp_path):
    with open_store_for_writing(tmp_path, {}):
        with pytest.raises(sb.SvmbenchError, match="another run is writing"):
            run_and_list_solvers(tmp_path)
        assert sb.read_results(tmp_path).runs.empty


@pytest.mark.parametrize(
    ("name", "sql", "expected_message"),
    [
        ("thesis.tex", None, "not a directory of svmbench results"),
        (STORE_FILENAME, None, "not written by svmbench"),
        (STORE_FILENAME, "PRAGMA journal_mode = WAL; CREATE TABLE foreign_table (x)", "not written by svmbench"),
        (STORE_FILENAME, f"PRAGMA application_id = {int.from_bytes(b'SVMB')}; PRAGMA user_version = 2", "format 2"),
    ],
)
def test_foreign_or_newer_directory_rejected_unmodified(tmp_path, name, sql, expected_message):
    if sql:
        with closing(sqlite3.connect(tmp_path / name)) as connection:
            connection.executescript(sql)
    else:
        (tmp_path / name).write_text("user data")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for open_directory in (run_and_list_solvers, sb.read_results):
        with pytest.raises(sb.SvmbenchError, match=expected_message):
            open_directory(tmp_path)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.fixture
def sample_directory(tmp_path):
    """Written by the first release. Every subsequent release must read it, so it is never regenerated."""
    return shutil.copytree(Path(__file__).with_name("format_1"), tmp_path / "sample")


CORRUPTIONS = {
    "empty": lambda data: b"",
    "part of the header": lambda data: data[:50],
    "half": lambda data: data[: len(data) // 2],
    "part of the last page": lambda data: data[:-100],
    "zeroed pages": lambda data: data[:4096].ljust(len(data), b"\0"),
}


@pytest.mark.parametrize("damage", CORRUPTIONS)
def test_corrupt_store_rejected_with_valid_advice(sample_directory, damage):
    intact = (sample_directory / STORE_FILENAME).read_bytes()
    (sample_directory / STORE_FILENAME).write_bytes(CORRUPTIONS[damage](intact))
    (sample_directory / "report.html").write_text("of the damaged store")
    advice = "is damaged: .*; replace it with an intact copy, or rename the directory .* and run the suite again$"
    for open_directory in run_and_list_solvers, sb.read_results:
        with pytest.raises(sb.SvmbenchError, match=advice):
            open_directory(sample_directory)
    renamed = sample_directory.rename(sample_directory.with_name("damaged"))
    assert run_and_list_solvers(sample_directory)[0].runs.verdict.tolist() == ["optimal"]
    (renamed / STORE_FILENAME).write_bytes(intact)
    assert sb.read_results(renamed).runs.solver.tolist() == ["smo", "libsvm"]


def test_format_1_store_opens(sample_directory):
    results = sb.read_results(sample_directory)
    assert results.runs[["solver", "verdict", "objective", "host"]].values.tolist() == [
        ["smo", "optimal", pytest.approx(0.5), "sample"],
        ["libsvm", "optimal", pytest.approx(0.5), "sample"],
    ]
    ((problem_id, (problem, optimum, roles)),) = results.get_plot_data().items()
    assert problem.X.tolist() == [[1, 0], [-1, 0], [3, 1]] and optimum.w == pytest.approx([1, 0])
    assert roles.tolist() == ["essential", "essential", "never"]
    assert results.solution(problem_id, "libsvm").alpha == pytest.approx([0.5, 0.5, 0])
    assert (results.pairs.jaccard.tolist(), results.models.test_accuracy.tolist()) == ([1], [1, 1])
    assert results.provenance["target"] == 1e-6 and len(results.steps) >= 4


@pytest.mark.parametrize(
    ("loss", "stored", "expected"), [("l1", "true", None), ("hard", "true", True), ("hard", "false", False)]
)
def test_legacy_separable_used_only_for_hard_margin(sample_directory, loss, stored, expected):
    with closing(sqlite3.connect(sample_directory / STORE_FILENAME)) as connection, connection:
        connection.execute("UPDATE problems SET header = json_set(header, '$.loss', ?)", [loss])
        connection.execute(
            "UPDATE entries SET record = replace(record, ?, ?)", ['"separable":true', f'"separable":{stored}']
        )
    assert sb.read_results(sample_directory).problems.separable.tolist() == [expected]


def test_merge_separates_machines_and_joins_solvers(sample_directory, tmp_path):
    ((problem, _, _),) = sb.read_results(sample_directory).get_plot_data().values()
    dataset = sb.Dataset(problem.X, problem.y, name="points")
    first, _ = run_and_list_solvers(tmp_path / "a", data=dataset, solvers=["smo", "ipm"])
    second, _ = run_and_list_solvers(tmp_path / "b", data=dataset, solvers=["osqp", "smo"])
    merged = merge_results([sample_directory, tmp_path / "a", tmp_path / "b"], tmp_path / "all")
    problem_id, host = first.runs.problem[0], first.runs.host[0]
    old, new = merged.runs.solver[[0, 2]]
    assert old != new and all(re.fullmatch(r"smo \(.*svmbench source \w{8}\)", label) for label in (old, new))
    assert merged.runs.groupby("problem").solver.agg(list).to_dict() == {
        f"{problem_id} @sample": [old, "libsvm"],
        f"{problem_id} @{host}": [new, "ipm", "osqp", f"{new} #2"],
    }
    assert merged.runs.seconds[2:].tolist() == [*first.runs.seconds, *second.runs.seconds]
    assert merged.pairs.solver_a.tolist() == [old, new, "osqp"]
    assert (len(merged.problems), merged.models.solver.tolist()) == (2, [old, "libsvm"])
    assert merged.solution(f"{problem_id} @sample", old).w == pytest.approx([1, 0])
    with pytest.raises(sb.SvmbenchError, match="already contains results"):
        merge_results([sample_directory], tmp_path / "all")
