import os
import subprocess
import sys
import time
from itertools import batched

import numpy as np
import pytest
from helpers import faulty_solvers
from helpers.faulty_solvers import make_two_point_problem
from sklearn.svm import SVC

import svmbench as sb
from svmbench.harness.execution.verifier import ToleranceRequest, Verifier
from svmbench.harness.isolation.worker_process import WorkerProcess
from svmbench.model.solver import Stopping
from svmbench.numerics.resources import get_core_count
from svmbench.results.records import pack_arrays

SUITE = {
    "solvers": ["smo", "ipm", "libsvm"],
    "repeat": 2,
    "problems": [
        {"data": "overlap[n=30,d=2]", "loss": ["l1", "hard"], "solvers": ["smo", "ipm"]},
        {"data": "wine[scale=standard,split=0.3]", "kernel": "rbf", "name": "wines"},
    ],
}

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def results():
    return sb.run(SUITE)


def test_every_problem_runs_its_solvers(results):
    assert results.runs.verdict.tolist() == [
        *["optimal"] * 2,
        *["infeasible"] * 2,
        *["optimal", "unsupported", "optimal"] * 3,
    ]
    assert results.problems.separable.tolist() == [False, False, True, True, True]
    assert results.pairs.problem.tolist() == results.problems.problem.drop(1).tolist()
    assert (results.pairs.w_distance <= results.pairs.w_bound).all()


def test_stored_solution_matches_row(results):
    data = sb.load("overlap[n=30,d=2]")
    problem, run = sb.Problem(data.X, data.y), results.runs.iloc[0]
    assert sb.certify(problem, results.solution(run.problem, "smo").bind_problem(problem)).primal == pytest.approx(
        run.objective
    )
    ((plotted, _, roles),) = results.get_plot_data().values()
    assert np.array_equal(plotted.X, problem.X) and roles.tolist() == list(sb.analyze(problem).roles)
    with pytest.raises(sb.SvmbenchError, match="did you mean 'smo'"):
        results.solution(run.problem, "smoo")


def test_model_scores_match_sklearn(results):
    wine = sb.load("wine[scale=standard,split=0.3]")
    svc = SVC(tol=1e-9).fit(wine.X, wine.y)
    assert results.models[["name", "solver", "test_accuracy", "n_support"]].values.tolist() == [
        ["wines", solver, pytest.approx(svc.score(wine.test.X, wine.test.y)), len(svc.support_)]
        for solver in ("smo", "libsvm")
    ]


def test_models_include_distinguishing_settings():
    base = {"data": "iris[subsample=30]", "kernel": "poly", "gamma": 0.1, "degree": 2}
    variants = [{}, {"degree": 3}, {"coef0": 1}, {"intercept": "none"}, {"multiclass": "ovr"}]
    variants += [{"class_weight": {sb.load("iris").y[-1]: 2.5}}, {"kernel": "linear"}]
    suite = {"problems": [base | variant for variant in variants], "solvers": "smo", "repeat": 1, "analyze": False}
    models = sb.run(suite).models[["degree", "coef0", "intercept", "multiclass", "class_weight"]]
    weights = "{}=1, {}=1, {}=2.5".format(*np.unique(sb.load("iris").y))
    assert models.astype(object).where(models.notna(), None).values.tolist() == [
        [2, 0, "free", "ovo", None],
        [3, 0, "free", "ovo", None],
        [2, 1, "free", "ovo", None],
        [2, 0, "none", "ovo", None],
        [2, 0, "free", "ovr", None],
        [2, 0, "free", "ovo", weights],
        [None, None, "free", "ovo", None],
    ]


def test_separability_requires_proof():
    xor = [[1, 1], [-1, -1], [1, -1], [-1, 1]], [1, 1, -1, -1]
    line = [[1], [2], [3], [4]], [-1, -1, -1, 1]
    cases = [
        (sb.Problem(*xor), False),
        (sb.Problem(*xor, "l2"), False),
        (sb.Problem(*xor, "hard"), False),
        (sb.Problem(*xor, C=100, kernel="poly", degree=2), True),
        (sb.Problem(*xor, C=100, sample_weight=[1, 1, 1, 0]), True),
        (sb.Problem([[0], [0], [1]], [1, -1, 1], kernel="rbf"), False),
        (sb.Problem(*line, "hard"), True),
        (sb.Problem(*line, C=100), True),
        (sb.Problem(*line, C=100, intercept="none"), False),
        (sb.Problem(*line, C=0.01), None),  # separable, but the optimum misclassifies a row
    ]
    problems = sb.run(data=[problem for problem, _ in cases], solvers="smo", repeat=1).problems
    assert problems.separable.tolist() == [expected for _, expected in cases]


def test_provenance_lists_machine_libraries_and_data(results):
    (machine,) = results.provenance["machines"]
    assert machine["versions"]["numpy"] == np.__version__ and machine["versions"]["scikit-learn"]
    assert machine["cpu"] and machine["blas"] and results.provenance["threads"] == 1
    assert len({data_info["hash"] for data_info in results.provenance["data"].values()}) == 2


def test_parallel_jobs_match_serial_results(results):
    parallel = sb.run(SUITE, jobs=2, analyze=False, defaults=False)
    assert parallel.runs[["problem", "solver", "verdict"]].equals(results.runs[["problem", "solver", "verdict"]])
    assert parallel.problems.objective.equals(results.problems.objective)
    assert parallel.pairs.empty and parallel.steps.tol.notna().all() and parallel.problems.n_essential.isna().all()


def test_repeats_interleaved_at_fastest_certified_tolerance(tmp_path):
    log = tmp_path / "log"

    @sb.solver("graded", ladder=[1e-2, 1e-8, 1e-12])
    def graded(problem, tol, tag):
        with log.open("a") as file:
            file.write(f"{os.getpid()} {tag}{tol}\n")
        time.sleep(0.05 if tol == 1e-8 else 0)
        return faulty_solvers.make_exact_solution(problem, error=tol or 1e-3)

    solvers = ["graded[tag=a]", graded.with_options(tag="b")]
    runs = sb.run(data=make_two_point_problem(), solvers=solvers, repeat=3, refine=False).runs
    logged_calls = [line.split() for line in log.read_text().splitlines()]
    worker_ids = list(dict.fromkeys(process_id for process_id, _ in logged_calls))[:2]  # later ones check for state
    calls = [call for process_id, call in logged_calls if process_id in worker_ids]
    search_calls = [f"{tag}{tol}" for tag in "ab" for tol in (0.01, 0.01, 1e-08, None)]  # the first call warms up
    assert calls[:8] == search_calls
    # The defaults are the fastest setting that reaches 1e-2, so they are repeated too.
    rounds = [sorted(pair) for pair in batched(calls[8:], 2, strict=True)]
    assert rounds == [["a1e-08", "b1e-08"]] * 2 + [["aNone", "bNone"]] * 2
    assert (runs.tol == 1e-8).all() and (runs.seconds >= 0.05).all() and (runs.cpu_seconds < 0.05).all()
    assert runs.default_gap.tolist() == pytest.approx([2e-3] * 2, rel=0.01)


@pytest.mark.parametrize("solvers", [None, ["smo", "scipy"]])
def test_default_solver_skipped_above_max_rows(solvers):
    events = []
    runs = sb.run(data=["xor[n=8]", "xor[n=404]"], solvers=solvers, repeat=1, timeout=1, on_event=events.append).runs
    assert runs.n[runs.solver == "scipy"].tolist() == ([8, 404] if solvers else [8])
    assert any("scipy is too slow beyond 400 rows" in event.text for event in events) == (not solvers)


def test_script_solver_reused_until_edited(tmp_path):
    source = """
import svmbench as sb
from svmbench.solvers.ipm import solve as ipm
print("started")
def helper(problem): return sb.solve(problem, ipm, 1e-9)
@sb.solver("mine")
def mine(problem, tol): return helper(problem)
events = []
options = {"out": "out", "report": False, "reuse": True, "on_event": events.append}
results = sb.run(data=sb.load("xor[n=8]"), solvers=["mine", ipm], **options)
print(*results.runs.verdict, *sorted(event.solver for event in events if event.kind == "run"))
"""
    outputs = []
    for text in (source, source, source.replace("1e-9", "1e-8")):
        (tmp_path / "script.py").write_text(text)
        outputs.append(subprocess.check_output([sys.executable, "script.py"], cwd=tmp_path, text=True).split())
    assert outputs == [["started", "optimal", "optimal", *measured] for measured in (["ipm", "mine"], [], ["mine"])]


def test_solutions_evaluated_without_reference():
    problem = make_two_point_problem()
    with WorkerProcess() as process:
        process.call(
            exec,
            "import os; from svmbench.analysis import reference as r; r.compute_reference = lambda *_: os.abort()",
            {},
        )
        verifier = Verifier(process, problem, 1e-6, 1)
        solutions = [pack_arrays(faulty_solvers.make_exact_solution(problem, error)) for error in (0, 1e-3, 0.5)]
        request = ToleranceRequest(None, Stopping.TOLERANCE, is_tightest=True)
        verdicts = [verifier.evaluate_solution(solution, request)["verdict"] for solution in solutions]
        analysis = verifier.analyze_problem(dict.fromkeys("ab", solutions[0]), analyze=True)
    assert verdicts == ["optimal", "inaccurate", "wrong"]  # the last because its w contradicts its own α
    assert "no reference optimum (crash" in verifier.errors[0]
    assert [pair["w_distance"] for pair in analysis.pairs] == [0]


def test_compilation_notice_printed_once(tmp_path):
    (tmp_path / "plugin.py").write_text("""
import svmbench as sb
from svmbench.numerics.jit import compile_function

def half(): return 0.5
half.__module__ = "svmbench.errors"
half = compile_function(cache=False)(half)

@sb.solver("compiles")
def solve(problem, tol, copy):
    return sb.Solution(w=[half()] * problem.d)
""")
    solvers = [f"--solver=plugin.py[copy={copy}]" for copy in (1, 2)]
    command = [sys.executable, "-m", "svmbench", "run", "--data", "xor[n=8]", *solvers]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert process.stderr.count("compiling numerical loops") == 1


@pytest.mark.skipif(get_core_count() == 1, reason="precompilation needs more than one core")
def test_first_run_precompiles_unused_solvers(tmp_path):
    command = [sys.executable, "-m", "svmbench", "run", "--data", "xor[n=8]", "--solver", "libsvm", "--repeat", "1"]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    process = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=True)
    assert process.stderr.count("compiling numerical loops") == 1
    assert {"tiles", "subproblem", "working_set", "active_set", "step_loops"} <= {
        file.name.partition(".")[0] for file in tmp_path.rglob("*.nbi")
    }
