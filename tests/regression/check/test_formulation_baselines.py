"""`check` on the formulations other than C-SVC."""

from helpers.seeded_bugs import FORMULATIONS_SOLVER_PATH, write_seeded_bug

from svmbench.harness.suite.schema import load_suite
from svmbench.regression.check.runner import run_check

C_SVC_GRID = {"data": "overlap[n=20,d=2]", "solvers": ["piqp"]}
OTHER_GRIDS = [
    {"data": "plane[n=20,d=2]", "formulation": ["epsilon-svr", "nu-svr"]},
    {"data": "overlap[n=20,d=2]", "formulation": "nu-svc", "nu": 0.8},
    {"data": "outliers[n=20]", "formulation": "one-class", "kernel": "rbf"},
]


def test_baseline_accepts_new_formulations_and_catches_their_bugs(tmp_path):
    baseline, solver_path = tmp_path / "baseline.tsv", tmp_path / "mine.py"
    solver_path.write_text(FORMULATIONS_SOLVER_PATH.read_text())
    suite = load_suite({"problems": [C_SVC_GRID, *OTHER_GRIDS], "solvers": [str(solver_path)], "timeout": 60})
    run_check({"problems": [C_SVC_GRID], "timeout": 60}, baseline, update=True, timing=False)

    extended = run_check(suite, baseline, timing=False)
    assert extended.status == 0
    assert sorted(change.kind for change in extended.changes) == ["new"] * 4 + ["same"]
    assert {change.verdict for change in extended.changes} == {"optimal"}

    run_check(suite, baseline, update=True, timing=False)
    solver_path.write_text(write_seeded_bug("one_class_rho_for_b", tmp_path).read_text())
    broken = run_check(suite, baseline, timing=False)
    (change,) = broken.reported_changes
    assert broken.status == 1 and "one-class" in change.problem and "optimal → wrong" in change.detail
