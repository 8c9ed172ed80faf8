"""The resolved suite gives the same problems and solvers as the suite that it was written from."""

import shutil
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers.files import write_file
from scipy import sparse

import svmbench as sb
from svmbench.harness.archive.archiving import Archive
from svmbench.harness.plugins.inspection import PluginInfo
from svmbench.harness.suite.plan import Plan
from svmbench.harness.suite.schema import load_suite
from svmbench.registry import find_solver

MACHINE = {"versions": {}, "python": "3", "svmbench_source": ""}
X = np.random.default_rng(0).normal(size=(12, 3))
LABELS = np.array(["ill", "well"] * 6)
FRAME = pd.DataFrame({"a": X[:, 0], "group": pd.Categorical(list("pqr") * 4), 7: X[:, 1], "y": LABELS})
GRIDS = {
    "lists with None": {"data": "iris", "scale": [None, "minmax"], "subsample": [30, None], "positive": np.int64(1)},
    "kernels": {"data": "wine", "kernel": ["linear", "poly"], "gamma": [None, 1e-3], "class_weight": {1: 2.5}},
    "one name twice": {"data": ["a/set.csv[positive=1]", Path("b/set.csv")], "test": "b/set.csv"},
    "inline test": {"data": "a/set.csv[test=b/set.csv,scale=standard]"},
    "brackets in name": {"data": "set[k=1].csv"},
    "data directory": {"data": "local[positive=1]"},
    "optional": {"data": ["xor[n=8]", "a/absent.csv"], "optional": True},
    "datasets": {
        "data": [
            sb.load("wine", scale="standard", split=0.5, positive=1),
            sb.Dataset(sparse.csr_matrix(X.astype("float32")), LABELS.astype(object)),
            sb.Dataset(X @ X.T, LABELS, precomputed=True),
        ]
    },
    "frame": {"data": FRAME, "test": FRAME[:4], "encode": True, "drop": ("a",)},
    "problem": {
        "data": sb.Problem(X, LABELS, "l2", 3, sample_weight=np.arange(12), class_weight="balanced"),
        "kernel": ["linear", "rbf"],
    },
}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    directory = tmp_path / "project"
    for index, name in enumerate(["a/set.csv", "b/set.csv", "set[k=1].csv", "sets/local.csv", "sets/local.t.csv"]):
        write_file(directory, f"x,y\n{index},0\n9,1\n8,1\n", name)
    monkeypatch.chdir(directory)
    monkeypatch.setenv("SVMBENCH_DATA", str(directory / "sets"))
    return directory


def describe_plan(suite, output_directory=None, include_data=False):
    """Also writes the archive to `output_directory`. No solver is inspected."""
    with closing(Plan(suite, include_data)) as plan:
        solvers = {solver for grid in suite.problems for solver in grid.solvers or suite.solvers}
        labels = {solver: getattr(solver, "label", solver) for solver in solvers}
        plan.register_plugins({solver: [PluginInfo(label, label, "", max_rows=20)] for solver, label in labels.items()})
        if output_directory:
            output_directory.mkdir()
            Archive(plan, MACHINE, output_directory, {}).write_files()
        cases = [
            (case.id, case.digest, repr(case.problem_columns), [plugin.label for plugin in plan.get_plugins(case.id)])
            for case in plan.iterate_cases()
        ]
        return cases, plan.data_info, plan.settings


@pytest.mark.parametrize("name", GRIDS)
def test_included_data_gives_same_problems(name, project, tmp_path, monkeypatch):
    expected = describe_plan(load_suite(GRIDS[name]), tmp_path / "out", include_data=True)
    monkeypatch.chdir(tmp_path)
    shutil.rmtree(project)
    assert describe_plan(load_suite("out/suite.toml"), tmp_path / "again", include_data=True) == expected
    assert describe_plan(load_suite("again/suite.toml")) == expected
    assert str(tmp_path) not in Path("again/suite.toml").read_text()


@pytest.mark.parametrize("name", ["quick", "standard"])
def test_built_in_suite_gives_same_problems(name, tmp_path):
    expected = describe_plan(load_suite(name), tmp_path / "out")
    assert describe_plan(load_suite(tmp_path / "out/suite.toml")) == expected


def test_files_of_one_name_matched_by_hash(project, tmp_path):
    expected = describe_plan(load_suite(data=["a/set.csv", "b/set.csv", "local"]), tmp_path / "out")
    shutil.move("a/set.csv", "sets")
    shutil.move("b/set.csv", project)
    assert describe_plan(load_suite(tmp_path / "out/suite.toml")) == expected
    write_file(project, "x,y\n5,0\n6,1\n", "sets/local.t.csv")
    with pytest.raises(sb.SvmbenchError, match=r"differs from the recorded local\.t\.csv"):
        describe_plan(load_suite(tmp_path / "out/suite.toml", optional=True))


def test_solver_options_written_without_absolute_paths(project, tmp_path):
    solvers = [find_solver("osqp[form=dual]"), f"svm-train[program={project / 'a/set.csv'}]"]
    describe_plan(load_suite(data="xor[n=8]", solvers=solvers), tmp_path / "out")
    assert load_suite(tmp_path / "out/suite.toml").solvers == ["osqp[form=dual]", "svm-train[program=set.csv]"]


def test_solver_override_ends_size_limit(tmp_path):
    describe_plan(load_suite(data="xor[n=8]"), tmp_path / "out")
    assert load_suite(tmp_path / "out/suite.toml").is_max_rows_enforced
    assert not load_suite(tmp_path / "out/suite.toml", solvers="scipy").is_max_rows_enforced
