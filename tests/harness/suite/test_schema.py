from contextlib import closing

import numpy as np
import pytest

import svmbench as sb
from svmbench.harness.suite.plan import Plan
from svmbench.harness.suite.schema import describe_suites, get_built_in_suite_name, load_suite


def build_cases(suite=None, **overrides):
    with closing(Plan(load_suite(suite, **overrides))) as plan:
        return list(plan.iterate_cases())


def test_grid_has_no_duplicates():
    cases = build_cases(data="iris", positive=1, loss=["l1", "hard"], C=np.array([1, 10]), gamma=[0.5, 2])
    assert [case.id for case in cases] == [
        "iris[positive=1] l1 C=1 linear",
        "iris[positive=1] l1 C=10 linear",
        "iris[positive=1] hard linear",
    ]
    assert all(case.problem.X is cases[0].problem.X for case in cases)


def test_colliding_problem_ids_numbered():
    assert len({case.id for case in build_cases(data="overlap[n=10]", C=[1, 1.000001])}) == 2


def test_subproblems_use_dataset_gamma_and_weights():
    wine = sb.load("wine")
    cases = build_cases(data="wine", kernel="rbf", class_weight={"1": 3})
    assert [case.problem_columns["part"] for case in cases] == ["0 vs 1", "0 vs 2", "1 vs 2"]
    assert [case.problem.gamma for case in cases] == pytest.approx([1 / (13 * wine.X.var())] * 3)
    assert [case.problem.weights.sum() for case in cases] == [59 + 3 * 71, 59 + 48, 3 * 71 + 48]


def test_problem_settings_kept_unless_overridden():
    problem = sb.Problem([[0.0], [1.0], [3.0]], ["a", "b", "b"], "l2", 7, "rbf", gamma=2, sample_weight=[1, 2, 3])
    (unchanged,), (changed,) = build_cases(data=problem), build_cases(data=problem, C=3)
    assert unchanged.problem.settings == problem.settings
    assert changed.problem.settings == problem.settings | {"C": 3}
    assert changed.problem.weights.tolist() == [1, 2, 3]


def test_overrides_apply_to_every_grid():
    suite = load_suite("quick", solvers="smo", C=[2], timeout=9, target=None)
    assert (suite.solvers, suite.timeout, suite.target) == (["smo"], 9, 1e-6)
    assert all(grid.solvers is None and grid.C == [2] for grid in suite.problems)
    assert load_suite(suite) == suite


def test_data_override_drops_source_options():
    (grid,) = load_suite({"problems": [{"data": "iris", "positive": 2, "loss": "l2"}]}, data="spambase").problems
    assert (grid.data, grid.positive, grid.loss) == (["spambase"], None, ["l2"])


def test_paths_relative_to_suite_file(tmp_path):
    for name in ("train", "test.svm"):
        (tmp_path / name).write_text("1 1:1\n-1 1:-1\n")
    (tmp_path / "mine.toml").write_text(
        '\ufeffsolvers = ["smo", "p.py:a[k=1]"]\nC = 2\n'
        '[[problems]]\ndata = ["iris", "train[test=test.svm]", "sub/absent.csv"]\ntest = "test.svm"\n'
    )
    suite = load_suite(tmp_path / "mine.toml")
    (grid,) = suite.problems
    assert (suite.name, suite.solvers, grid.C) == ("mine", ["smo", f"{tmp_path}/p.py:a[k=1]"], [2])
    assert grid.data == ["iris", f"{tmp_path}/train[test={tmp_path}/test.svm]", f"{tmp_path}/sub/absent.csv"]
    assert grid.test == f"{tmp_path}/test.svm"


def test_optional_data_skipped_with_reason():
    suite = load_suite({"problems": [{"data": ["absent/file.csv", "xor[n=8]"], "optional": True}]})
    with closing(Plan(suite)) as plan:
        assert (list(plan.skipped_sources), len(list(plan.iterate_cases()))) == (["absent/file.csv"], 1)


def test_built_in_suites_valid():
    assert {"quick", "standard", "large"} <= {load_suite(name).name for name in describe_suites()}
    kinds = {(case.problem.loss, case.problem.kernel) for case in build_cases()}
    assert kinds == {(loss, kernel) for loss in ("hard", "l1", "l2") for kernel in ("linear", "rbf")}


def test_user_file_is_not_built_in_suite(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "published.toml").write_text('data = "iris"')
    assert load_suite("published.toml").name == get_built_in_suite_name("published") == "published"
    assert get_built_in_suite_name("published.toml") is get_built_in_suite_name(None) is None


def test_default_solvers():
    assert load_suite(data="iris").solvers == ["smo", "ipm", "osqp", "cvxpy", "scipy", "libsvm"]


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ({"suite": "quik"}, "did you mean 'quick'"),
        ({"suite": "absent.toml"}, "no suite file"),
        ({"suite": __file__}, "not a suite in TOML"),
        ({"suite": {"problems": [{"dta": "iris"}]}}, "did you mean 'data'"),
        ({"suite": {"problems": [{"data": "iris", "timeout": 1}]}}, "above the first"),
        ({"suite": {"solvers": ["smo"]}}, "names no data"),
        ({"suite": {"problems": []}}, "is empty"),
        ({"suite": {"problems": ["iris"]}}, "table of settings"),
        ({"timout": 3}, "did you mean 'timeout'"),
        ({"timeout": 0}, "timeout cannot be 0"),
        ({"target": float("nan")}, "target cannot be nan"),
        ({"repeat": 1.5}, "repeat cannot be 1.5"),
        ({"solvers": [len]}, "under @svmbench.solver"),
        ({"data": "irs"}, "iris"),
        ({"data": "iris", "C": [1, -1]}, "C must be a positive"),
        ({"data": "iris", "loss": "l3"}, "unknown loss"),
        ({"data": "iris", "class_weight": {"7": 1}}, "names '7'"),
        ({"data": "iris", "kernel": "sigmoid", "gamma": 0.01, "coef0": -1}, "indefinite"),
        ({"data": sb.Dataset(np.array([[np.nan], [1]]), np.array([0, 1]))}, "NaN"),
        ({"data": sb.Dataset(np.eye(2), np.array([1, 1]))}, "one class"),
        ({"data": "xor[n=8]", "solvers": "smoo"}, "did you mean 'smo'"),
        ({"data": "xor[n=8]", "solvers": "osqp[from=dual]"}, "did you mean 'form'"),
        ({"data": "xor[n=8]", "solvers": "ipm", "scheduler": "tpc://127.0.0.1:1"}, "Dask"),
        ({"data": "xor[n=8]", "solvers": "absent.py"}, "no plugin file"),
    ],
)
def test_invalid_input_rejected_before_storing(tmp_path, arguments, expected_message):
    with pytest.raises(sb.SvmbenchError, match=expected_message) as raised:
        sb.run(**arguments, out=tmp_path / "out")
    assert "\n" not in str(raised.value)
    assert not (tmp_path / "out").exists()
