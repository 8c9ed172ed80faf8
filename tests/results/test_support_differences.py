"""`get_support_differences` lists the rows that `results.pairs` counts."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import svmbench as sb
from svmbench.results.merge import merge_results

pytestmark = pytest.mark.slow

# The corners of a square, and a distant row. w* = (1, 0); the support vectors may be those of either horizontal edge.
SQUARE = sb.Dataset([[1, 1], [-1, 1], [1, -1], [-1, -1], [5, 0], [6, 0]], [1, -1, 1, -1, 1, 1], name="square")
PLUGINS = """
import svmbench as sb

def register(name, **solution):
    return sb.solver(name, ladder=[1e-6])(lambda problem, tol: sb.Solution(**solution))

top = register("top", alpha=[0.5, 0.5, 0, 0, 0, 0])
same = register("same", alpha=[0.5, 0.5, 0, 0, 0, 0])
other = register("other", alpha=[0.5, 0.25, 0, 0.5, 0.25, 1e-4])
primal = register("primal", w=[1, 0])
"""
EXPECTED_ROWS = [
    [3, "optional", "optional", 0, 0.5],
    [4, "never", "error", 0, 0.25],
    [5, "never", "threshold", 0, 1e-4],
]


def run_plugins(path, output_directory):
    sb.run(data=SQUARE, C=10, solvers=[path], repeat=1, out=output_directory, report=False, include_data=True)
    return output_directory


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    root = tmp_path_factory.mktemp("differences")
    (root / "plugins.py").write_text(PLUGINS)
    return run_plugins(root / "plugins.py", root / "results")


def get_rows(results, solver_a, solver_b):
    return results.get_support_differences(results.problems.problem[0], solver_a, solver_b).values.tolist()


def update_analyses(directory, expression):
    with closing(sqlite3.connect(directory / "svmbench.sqlite")) as connection, connection:
        connection.execute(f"UPDATE entries SET record = {expression} WHERE record LIKE '%\"pairs\":%'")


def test_rows_roles_causes_and_multipliers(directory):
    results = sb.read_results(directory)
    assert get_rows(results, "top", "other") == EXPECTED_ROWS
    assert get_rows(results, "other", "top") == [[*row[:3], row[4], row[3]] for row in EXPECTED_ROWS]
    empty = results.get_support_differences(results.problems.problem[0], "top", "same")
    assert (len(empty), list(empty)) == (0, ["row", "role", "cause", "alpha_a", "alpha_b"])


@pytest.mark.parametrize(
    ("solver", "message"), [("primal", "lacks alpha"), ("top", "two different solvers"), ("tpo", "unknown solver")]
)
def test_pair_without_support_sets_is_rejected(directory, solver, message):
    with pytest.raises(sb.SvmbenchError, match=message):
        get_rows(sb.read_results(directory), "top", solver)


def test_merged_runs_are_matched_by_id(directory, tmp_path):
    second_directory = run_plugins(directory.parent / "plugins.py", tmp_path / "second")
    merged = merge_results([directory, second_directory], tmp_path / "merged")
    assert get_rows(merged, "top #2", "other #2") == get_rows(merged, "top", "other") == EXPECTED_ROWS
    with pytest.raises(sb.SvmbenchError, match="in one directory"):
        get_rows(merged, "top", "other #2")


def test_store_without_codes_uses_plot_data(directory, tmp_path):
    copy = shutil.copytree(directory, tmp_path / "copy")
    update_analyses(copy, """replace(record, '"differences":', '"unused":')""")
    assert get_rows(sb.read_results(copy), "top", "other") == EXPECTED_ROWS
    update_analyses(copy, """replace(record, '"solution":{', '"solution":null,"unused":{')""")
    with pytest.raises(sb.SvmbenchError, match="run the suite again"):
        get_rows(sb.read_results(copy), "top", "other")
    assert not list(sb.read_results(copy).iterate_support_differences())


def test_format_1_matches_pairs(tmp_path):
    source = Path(__file__).parents[1] / "compatibility" / "fixtures" / "results"
    results = sb.read_results(shutil.copytree(source, tmp_path / "copy"))
    pairs = results.pairs[results.pairs.problem.isin(results.get_plot_data())].dropna(subset="n_differ")
    assert len(pairs)
    for pair in pairs.itertuples():
        causes = results.get_support_differences(pair.problem, pair.solver_a, pair.solver_b).cause
        assert (len(causes), sum(causes == "error")) == (pair.n_differ, pair.n_error)


def test_every_formulation_matches_pairs_and_solutions(tmp_path):
    """Every row occurs twice, so piqp, which uses both copies, differs from libsvm."""
    rng = np.random.default_rng(0)
    X, labels = rng.normal(size=(18, 3)), np.arange(18) % 3
    for name, y in ("classes", labels), ("binary", labels % 2), ("targets", rng.normal(size=18)):
        np.savez(tmp_path / name, X=np.tile(X + labels[:, None], (2, 1)), y=np.tile(y, 2))
    blocks = [("classes", "c-svc"), ("binary", "nu-svc"), ("binary", "one-class")]
    blocks += [("targets", "epsilon-svr"), ("targets", "nu-svr")]
    (tmp_path / "suite.toml").write_text(
        'solvers = ["piqp", "libsvm"]\nrepeat = 1\n'
        + "".join(
            f'[[problems]]\ndata = "{name}.npz"\nformulation = "{form}"\nkernel = "rbf"\n' for name, form in blocks
        )
    )
    results = sb.run(tmp_path / "suite.toml", report=False)
    bulk = dict(results.iterate_support_differences())
    assert len(results.pairs) == len(bulk) == 7
    for pair, formulation in zip(results.pairs.itertuples(), results.problems.formulation, strict=True):
        solvers = pair.solver_a, pair.solver_b
        table = results.get_support_differences(pair.problem, *solvers)
        causes = ["optional", "threshold", "error", "undecided"]
        assert [sum(table.cause == cause) for cause in causes] == [getattr(pair, f"n_{cause}") for cause in causes]
        a, b = (results.solution(pair.problem, solver).dual_coef for solver in solvers)
        in_a, in_b = (np.abs(beta) > 1e-6 * np.abs(beta).max() for beta in (a, b))
        assert table.row.tolist() == np.flatnonzero(in_a != in_b).tolist() == bulk[pair.problem].rows.tolist()
        assert table.alpha_a.tolist() == (a if formulation.endswith("svr") else np.abs(a))[table.row].tolist()
        assert table.alpha_b.tolist() == bulk[pair.problem].multipliers[pair.solver_b].tolist()
        assert table.cause.tolist() == bulk[pair.problem].get_causes(*solvers).tolist()
        assert table.role.tolist() == bulk[pair.problem].roles.tolist()
