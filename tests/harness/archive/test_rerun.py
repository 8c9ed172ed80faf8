"""A results directory can be moved and run again, and has no data or environment that the user did not include."""

import gzip
import os
import shutil
import subprocess
import sys
import tomllib
from base64 import b64decode
from pathlib import Path
from re import findall

import numpy as np
import pandas as pd
import pytest
from helpers.files import write_file
from packaging.requirements import Requirement

import svmbench as sb
from svmbench.results.merge import merge_results

SECRET = "s3cr3t-7f1d9c"
X = np.array([[1234.5625, 1.25], [1236.8125, 3.5], [1231.3125, 7.75], [1229.4375, 5.0], [1239.6875, 2.0]])
LABELS = np.array([1, 1, 0, 0, 1])
CSV = "a,b,y\n" + "".join(f"{a},{b},{label}\n" for (a, b), label in zip(X, LABELS, strict=True))
PLUGIN = """
import svmbench as sb
from helper import TOL

@sb.solver("{name}", ladder=[1e-6])
def solve(problem, tol, tag=None):
    print(repr(tag))
    return sb.solve(problem, "ipm", TOL)
"""
SECOND_SOLVER = """
@sb.solver("extra", ladder=[1e-6])
def solve_again(problem, tol, tag=None):
    print(repr(tag))
    return sb.solve(problem, "ipm", TOL)
"""
FAST = {"repeat": 1, "defaults": False, "refine": False, "report": False}
SUITE = """
solvers = [{ solver = "a/mine.py", tag = ["x,y=[1]", "1"] }, "b/mine.py"]
defaults = false
refine = false

[[problems]]
data = "ward.csv"

[[problems]]
data = "xor[n=8]"
kernel = "rbf"
solvers = [{ solver = "osqp", form = ["primal", "dual"] }]
"""

pytestmark = pytest.mark.slow


def run_svmbench(*arguments, cwd, **variables):
    command = [sys.executable, "-m", "svmbench", *arguments]
    return subprocess.run(command, cwd=cwd, env=os.environ | variables, capture_output=True, text=True)


def get_outcomes(results):
    return results.runs[["problem", "solver", "verdict"]].values.tolist(), results.problems.digest.tolist()


def read_contents(directory, file_pattern="*"):
    """The bytes of every file, the text of every Parquet table, and any compressed block of the page."""
    for path in filter(Path.is_file, directory.rglob(file_pattern)):
        yield path.read_bytes()
        if path.suffix == ".parquet":
            yield pd.read_parquet(path).to_csv().encode()
        if path.suffix == ".html":
            for block in findall(rb"H4sI[\w+/]+=*", path.read_bytes()):
                yield gzip.decompress(b64decode(block))


def contains_data(directory, file_pattern="*"):
    values = X[:, 0]
    patterns = [value.tobytes() for value in values] + [f"{value:.2f}"[:-1].encode() for value in values]
    # The page also has minified libraries, where one short number can occur by chance.
    return any(
        sum(pattern in content for pattern in patterns) > 2 for content in read_contents(directory, file_pattern)
    )


def run_with_notices(function, *arguments, **options):
    events = []
    results = function(*arguments, **options, on_event=events.append)
    return results, "\n".join(event.text for event in events if event.kind == "notice")


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """The results of SUITE, moved away from their project, which is then deleted. Also what `run` printed."""
    project = tmp_path_factory.mktemp("project")
    write_file(project, SUITE, "paper.toml")
    write_file(project, CSV, "ward.csv")
    write_file(project, PLUGIN.format(name="first") + SECOND_SOLVER, "a/mine.py")
    write_file(project, PLUGIN.format(name="second"), "b/mine.py")
    write_file(project, "TOL = 1e-9", "a/helper.py")
    write_file(project, "TOL = 1e-10", "b/helper.py")
    process = run_svmbench("run", "paper.toml", "--repeat", "1", "-C", "2", cwd=project, API_TOKEN=SECRET)
    assert process.returncode == 0, process.stderr
    directory = Path(shutil.move(project / "results", tmp_path_factory.mktemp("moved")))
    shutil.rmtree(project)
    return directory, project, process.stderr


@pytest.fixture
def directory(original, tmp_path, monkeypatch):
    """A copy of the original results, in the current directory."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("SVMBENCH_DATA", raising=False)
    return shutil.copytree(original[0], tmp_path / "old")


def test_moved_directory_runs_again(directory, tmp_path):
    write_file(tmp_path, CSV, "data/ward.csv")
    write_file(tmp_path, "raise ImportError('not the stored module')", "helper.py")
    requirements = directory / "requirements.txt"
    requirements.write_text(requirements.read_text().replace(f"numpy=={np.__version__}", "numpy==1.0\nabsent==2"))
    process = run_svmbench("rerun", "old", "--out", "new", cwd=tmp_path, SVMBENCH_DATA="data")
    assert process.returncode == 0, process.stderr
    assert f"differ: numpy {np.__version__} (recorded 1.0), absent not installed (recorded 2);" in process.stderr
    old, new = sb.read_results("old"), sb.read_results("new")
    assert get_outcomes(new) == get_outcomes(old) and len(new.runs) == 7
    assert new.provenance["solvers"] == old.provenance["solvers"]
    assert Path("new/suite.toml").read_text() == Path("old/suite.toml").read_text()
    for label, value in ("first[tag=1]", "1"), ("extra[tag=x,y=[1]]", "x,y=[1]"):
        assert set(new.output(new.runs.problem[0], label).split()) == {repr(value)}


def test_suite_has_overrides_and_defaults(directory):
    suite = tomllib.loads((directory / "suite.toml").read_text())
    assert (suite["name"], suite["repeat"], suite["target"], suite["threads"]) == ("paper", 1, 1e-6, 1)
    assert [(block["C"], block["loss"], block["kernel"]) for block in suite["problems"]] == [
        (2, "l1", "linear"),
        (2, "l1", "rbf"),
    ]
    assert suite["problems"][1]["solvers"] == ["osqp[form=primal]", "osqp[form=dual]"]


def test_requirements_are_plain_pins(directory):
    lines = (directory / "requirements.txt").read_text().splitlines()
    requirements = [Requirement(line) for line in lines if not line.startswith("#")]
    assert {"numpy", "osqp", "llvmlite", "pydantic-core"} <= {requirement.name for requirement in requirements}
    assert "pytest" not in {requirement.name for requirement in requirements}
    assert not any("/" in line for line in lines)


def test_directory_has_no_data_environment_or_paths(original):
    directory, project, messages = original
    assert not contains_data(directory)
    for text in SECRET, "API_TOKEN", str(project):
        assert not any(text.encode() in content for content in read_contents(directory))
    assert [problem.split()[0] for problem in sb.read_results(directory).get_plot_data()] == ["xor[n=8]"]
    assert "ward.csv by name and hash only; --include-data" in messages and "adds the figure" in messages


def test_included_data_needs_no_other_file(directory, tmp_path):
    write_file(tmp_path, CSV, "ward.csv")
    options = FAST | {"data": "ward.csv", "solvers": "ipm", "out": "included"}
    assert not sb.run(**options).get_plot_data()
    assert sb.run(**options | {"report": True}, include_data=True).get_plot_data()
    assert all(contains_data(Path("included"), name) for name in ("report.html", "svmbench.sqlite"))
    Path("ward.csv").unlink()
    assert Path("included/data/ward.csv").read_text() == CSV
    assert sb.rerun("included").runs.verdict.tolist() == ["optimal"]

    _, notices = run_with_notices(sb.run, "included/suite.toml", out="included", report=False)
    assert "still has data that an earlier run included" in notices


def test_missing_or_changed_data_rejected(directory, tmp_path):
    with pytest.raises(
        sb.SvmbenchError, match=r"needs the data file ward.csv .*current directory or in \$SVMBENCH_DATA"
    ):
        sb.rerun("old", out="new")
    write_file(tmp_path, CSV.replace("1.25", "1.5"), "ward.csv")
    with pytest.raises(sb.SvmbenchError, match=r"differs from the recorded ward\.csv"):
        sb.rerun("old", out="new")
    assert not Path("new").exists()


def test_reading_executes_no_plugin(directory):
    for path in directory.glob("plugins/*/*.py"):
        path.write_text("open('executed', 'w')")
    sb.read_results(directory)
    assert run_svmbench("report", "old", cwd=directory.parent).returncode == 0
    with pytest.raises(sb.SvmbenchError, match=r"\.py was changed after the run"):
        sb.rerun("old")
    assert not Path("executed").exists()


def test_directory_without_usable_archive_rejected(directory):
    with pytest.raises(sb.SvmbenchError, match="would replace its results"):
        sb.rerun("old", out=directory)
    merge_results(["old"], "merged")
    with pytest.raises(sb.SvmbenchError, match="it was merged"):
        sb.rerun("merged")
    shutil.copytree(Path(__file__).parents[2] / "results" / "format_1", "format_1")
    with pytest.raises(sb.SvmbenchError, match="has no stored suite"):
        sb.rerun("format_1")
    (directory / "suite.toml").unlink()
    with pytest.raises(sb.SvmbenchError, match=r"suite\.toml is missing"):
        sb.rerun("old")


def test_interrupted_second_suite_replaces_only_own_files(directory):
    user_files = {
        "suite.toml": 'data = "xor[n=8]"\nsolvers = "plugins/mine.py"',
        "plugins/mine.py": PLUGIN.format(name="third"),
        "plugins/helper.py": "TOL = 1e-8",
    }
    edited_helper, removed_helper = directory.glob("plugins/*/helper.py")
    user_files[str(edited_helper.relative_to(directory))] = "TOL = 0.5"
    for name, text in user_files.items():
        write_file(directory, text, name)

    def interrupt(event):
        if event.kind == "solving":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sb.run("old/suite.toml", out="old", on_event=interrupt, **FAST)
    assert {name: (directory / name).read_text() for name in user_files} == user_files
    assert edited_helper.with_name("mine.py").exists() and not removed_helper.parent.exists()
    assert sb.rerun("old").runs[["solver", "verdict"]].values.tolist() == [["third", "optimal"]]

    _, notices = run_with_notices(sb.run, "old/suite-2.toml", out="old", report=False)
    assert "suite.toml in the results directory is yours or was edited, so this run's is suite-2.toml" in notices
    assert len(list(directory.glob("suite*"))) == len(list(directory.glob("plugins/mine-*"))) == 2


def test_script_solver_stored_without_script(tmp_path, monkeypatch):
    script = f"""
import os
import numpy as np
import svmbench as sb

X, y = np.array({X.tolist()}), np.array({LABELS.tolist()})
TOKEN, TOL = os.environ["API_TOKEN"], 1e-9
open("executed", "w")

@sb.solver("plain", ladder=[1e-6])
def solve(problem, tol, scale=1.0):
    return sb.solve(problem, "ipm", scale * TOL)

@sb.solver("impure", ladder=[1e-6])
def solve_with_globals(problem, tol):
    return sb.solve(problem, "ipm", TOL * bool(TOKEN and len(X)))

options = dict(data=sb.Dataset(X, y, "ward"), repeat=1, defaults=False, refine=False)
sb.run(solvers={{"solver": solve, "scale": [0.5]}}, out="plain", **options)
sb.run(solvers=solve_with_globals, out="impure", report=False, **options)
"""
    write_file(tmp_path, script, "script.py")
    monkeypatch.chdir(tmp_path)
    environment = os.environ | {"API_TOKEN": SECRET}
    process = subprocess.run([sys.executable, "script.py"], env=environment, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    assert process.stderr.count("`svmbench rerun` will not work") == 1
    for name in "executed", "script.py":
        Path(name).unlink()
    assert not contains_data(tmp_path) and not any(SECRET.encode() in content for content in read_contents(tmp_path))

    with pytest.raises(sb.SvmbenchError, match=r"impure is defined in a script.*TOKEN \(str\).*X \(ndarray\)"):
        sb.rerun("impure")
    with pytest.raises(sb.SvmbenchError, match=r"needs the data file ward\.npz .*numpy\.savez"):
        sb.rerun("plain")
    np.savez("ward.npz", X=X, y=LABELS)
    assert get_outcomes(sb.rerun("plain")) == get_outcomes(sb.read_results("plain"))
    assert not Path("executed").exists()
