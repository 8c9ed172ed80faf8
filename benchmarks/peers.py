"""Our solvers against the fastest solvers that a Python user can install. Prints the tables of docs/measurements.md.

python benchmarks/peers.py [PART]... [--data NAME]...
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from operator import methodcaller
from timeit import timeit

import numpy as np
import pandas as pd
from peers_cases import FORMULATION_CASES, KERNEL_CASES, LARGE_CASES, LINEAR_CASES, TEXT_CASES, PeerCase
from peers_linear import benchmark_linear_peers, benchmark_selection
from peers_tables import describe_case, format_number, format_ratio, format_table, print_ratio_summary
from threadpoolctl import threadpool_limits

import svmbench as sb
from svmbench.harness.isolation.solver_process import SolverProcess
from svmbench.model.verdicts import Verdict
from svmbench.numerics.resources import THREADS_VARIABLE
from svmbench.registry import find_solver
from svmbench.results.environment import get_machine_info

MEMORY_GB = 8  # for each solver
PACKAGES = ("numba", "scikit-learn", "scikit-learn-intelex", "piqp", "clarabel", "liblinear-official", "rehline")


def build_peer_solver(spec, initial_tolerance):
    """A peer whose tolerance search starts at `initial_tolerance`. It is timed at the fastest certified tolerance."""
    solver = find_solver(spec)
    return replace(
        solver,
        ladder=tuple(
            sorted({initial_tolerance, *(tol for tol in solver.ladder if tol < initial_tolerance)}, reverse=True)
        ),
    )


def build_fixed_tolerance_solver(name, target):
    """smo and ipm get no tolerance search: their tolerance is `target`."""
    return replace(find_solver(name), ladder=(target,))


def build_kernel_peers(problem, target):
    specs = ["libsvm"]
    if problem.loss != "l2":  # which LIBSVM solves on a Gram matrix in any case, and oneDAL cannot express
        specs += ["libsvm[gram=True]", "onedal"]
        if problem.is_sparse and problem.d < 1000:
            specs.append("onedal[dense=True]")
    return [build_peer_solver(spec, min(0.1, 1000 * target)) for spec in specs]


def build_linear_peers(problem, target):
    # Above a few thousand rows, an n × n matrix is much slower than the sparse primal.
    gram_specs = ["piqp[form=dual]", "libsvm[gram=True]"] if problem.n <= 2500 else []
    return [build_peer_solver(spec, 1000 * target) for spec in ["piqp", "cvxpy", "libsvm", *gram_specs]]


def run_cases(solvers_by_case, **settings):
    """`solvers_by_case` maps each case to its problem and solvers. Return the runs and steps of each case."""
    grids = [
        {"name": f"{case.name} {case.settings_label}", "data": problem, "solvers": solvers}
        for case, (problem, solvers) in solvers_by_case.items()
    ]
    results = sb.run(
        {"problems": grids}, analyze=False, defaults=False, memory=MEMORY_GB, on_event=print_event, **settings
    )
    runs = [results.runs[results.runs.name == grid["name"]].set_index("solver") for grid in grids]
    return [(case_runs, results.steps[results.steps.problem.isin(case_runs.problem)]) for case_runs in runs]


def print_event(event):
    if event.kind in ("run", "notice"):
        print(" ", event.problem, event.solver, event.text, file=sys.stderr)


def print_comparison(title, cases, own_solver, build_peers, target, timeouts, **overrides):
    """Print one table. `timeouts` holds the seconds for each call on small and on large problems."""
    problems, rows = {case: case.build_problem(**overrides) for case in cases}, {}
    for large, timeout in zip((False, True), timeouts, strict=True):
        solvers_by_case = {
            case: (problem, [build_fixed_tolerance_solver(own_solver, target), *build_peers(problem, target)])
            for case, problem in problems.items()
            if is_large(problem) == large
        }
        outcomes = run_cases(solvers_by_case, target=target, timeout=timeout) if solvers_by_case else []
        for case, (runs, steps) in zip(solvers_by_case, outcomes, strict=True):
            rows[case] = describe_case(case, problems[case]) | compare_times(runs, steps, own_solver, timeout)
    table = pd.DataFrame([rows[case] for case in cases])
    ratios, is_lower_bound = table.pop("ratio"), table.pop("is_lower_bound")
    table["ratio"] = [format_ratio(ratio, is_bound) for ratio, is_bound in zip(ratios, is_lower_bound, strict=True)]
    print(f"### {title}\n\n{format_table(table.fillna(''))}\n")
    print_ratio_summary(table.data, ratios, is_lower_bound)


def is_large(problem):
    return problem.n > 10_000 or problem.n * problem.d > 1e6


def compare_times(runs, steps, own_solver, timeout):
    """Each solver's time or the reason that it has none, and the fastest peer's time divided by `own_solver`'s."""
    cells, peers = {name: format_run(run, steps, timeout) for name, run in runs.iterrows()}, runs.drop(own_solver)
    fastest = peers.seconds.min()
    if is_lower_bound := pd.isna(fastest):
        # No peer was certified, so each that could start would need longer than its longest attempt.
        has_started = peers.verdict.isin([Verdict.TIMEOUT, Verdict.INACCURATE, Verdict.WRONG])
        attempts = steps[steps.solver.isin(peers.index[has_started])]
        fastest = (
            attempts.seconds.mask(attempts.verdict == Verdict.TIMEOUT, timeout).groupby(attempts.solver).max().min()
        )
    return cells | {"ratio": fastest / runs.seconds[own_solver], "is_lower_bound": is_lower_bound}


def format_run(run, steps, timeout):
    if run.verdict == Verdict.OPTIMAL:
        return format_number(1000 * run.seconds)
    if run.verdict == Verdict.TIMEOUT:
        return f"> {timeout:g} s"
    if run.verdict == Verdict.INACCURATE:
        timed_out = (steps.verdict[steps.solver == run.name] == Verdict.TIMEOUT).any()
        return f"gap {run.gap:.2e}, > {timeout:g} s" if timed_out else f"gap {run.gap:.2e}"
    return run.verdict


def benchmark_kernels(select_cases, target):
    print_comparison(
        f"Kernels, to a gap of {target:.0e} (ms)",
        select_cases(KERNEL_CASES),
        "smo",
        build_kernel_peers,
        target,
        (4, 30),
    )


def benchmark_formulations(select_cases):
    title = "The other formulations, to a gap of 1e-04 (ms)"
    print_comparison(title, select_cases(FORMULATION_CASES), "smo", build_kernel_peers, 1e-4, (4, 30))


def benchmark_linear(select_cases):
    print_comparison(
        "Linear problems, to a gap of 1e-08 (ms)", select_cases(LINEAR_CASES), "ipm", build_linear_peers, 1e-8, (1, 8)
    )


def benchmark_liblinear(select_cases):
    title = "LIBLINEAR's problem (the penalized intercept), to a gap of 1e-08 (ms)"

    def build_peers(problem, target):
        return [build_peer_solver("liblinear", 1e-3)]

    print_comparison(title, select_cases(LINEAR_CASES), "ipm", build_peers, 1e-8, (1, 3), intercept="penalized")


def benchmark_auto_peers(select_cases):
    cases = select_cases(LINEAR_CASES + TEXT_CASES)
    benchmark_linear_peers([PeerCase(case.data, **case.settings | {"C": 1}) for case in cases])


def benchmark_two_threads(select_cases):
    """Two independent solves at once measure the speed-up that the second core can give at that moment."""
    rows = []
    with ExitStack() as stack:
        single_threaded, second_single_threaded, two_threaded = (
            stack.enter_context(SolverProcess(threads, MEMORY_GB)) for threads in (1, 1, 2)
        )
        pool = stack.enter_context(ThreadPoolExecutor(2))
        for case in select_cases(LARGE_CASES):
            problem = case.build_problem()
            solve = methodcaller("solve", "smo", problem, 1e-4)
            repeats = [
                [
                    solve(single_threaded),
                    solve(two_threaded),
                    *pool.map(solve, [single_threaded, second_single_threaded]),
                ]
                for _ in range(22)
            ][1:]
            assert all(sb.certify(problem, result.solution).gap <= 1e-4 for result in repeats[-1])
            one_thread_seconds, two_thread_seconds, *concurrent_seconds = np.median(
                [[result.seconds for result in repeat] for repeat in repeats], axis=0
            )
            times = {
                "1 thread": format_number(1e3 * one_thread_seconds),
                "2 threads": format_number(1e3 * two_thread_seconds),
                "ratio": f"**{one_thread_seconds / two_thread_seconds:.2f}**",
            }
            rows.append(
                describe_case(case, problem)
                | times
                | {"2 solves at once": f"{sum(one_thread_seconds / t for t in concurrent_seconds):.2f}"}
            )
    print(f"### smo on two threads, to a gap of 1e-04 (ms)\n\n{format_table(rows)}")


def benchmark_certification(select_cases):
    rows = []
    with SolverProcess(threads=1, memory=MEMORY_GB) as worker:
        for case in select_cases(LARGE_CASES):
            problem = case.build_problem()
            results = (worker.solve("libsvm", problem, 1e-3) for _ in range(5))
            repeats = [
                (result.seconds, timeit(partial(sb.certify, problem, result.solution), number=1)) for result in results
            ]
            solve_seconds, certify_seconds = np.median(repeats, axis=0)
            times = {"libsvm": format_number(1000 * solve_seconds), "certify": format_number(1000 * certify_seconds)}
            rows.append(
                describe_case(case, problem) | times | {"fraction": f"**{certify_seconds / solve_seconds:.1%}**"}
            )
    print(f"### Certifying LIBSVM's solution at its tolerance of 1e-3 (ms)\n\n{format_table(rows)}")


def benchmark_memory(select_cases):
    data = sb.load("overlap[n=100000,d=10]")
    problem = sb.Problem(data.X, data.y, kernel="rbf")
    with SolverProcess(threads=1, memory=MEMORY_GB) as worker:
        worker.solve("smo", problem.take(np.arange(0, problem.n, 5)), 1e-4)  # loads the compiled loops
        result = worker.solve("smo", problem, 1e-4)
    if result.failure:
        sys.exit(f"smo failed on {data.name}: {result.failure}: {result.message}")
    certificate = sb.certify(problem, result.solution)
    print(
        f"### Memory\n\nsmo solves `{data.name}` (RBF, C=1, {problem.n - certificate.n_zero} support vectors) to a "
        f"certified gap of {certificate.gap:.0e} in {result.seconds:.1f} s. Its process peaks at "
        f"{result.peak_memory / 1e9:.2f} GB."
    )


def benchmark_compilation(select_cases):
    times = []
    with tempfile.TemporaryDirectory() as directory:
        for run in "cold", "warm":
            command = [sys.executable, "-m", "svmbench", "run", "--solver", "smo", "--solver", "ipm", "--repeat", "1"]
            environment, start = os.environ | {"NUMBA_CACHE_DIR": directory}, time.perf_counter()
            subprocess.run([*command, "--out", f"{directory}/{run}"], env=environment, check=True, capture_output=True)
            times.append(time.perf_counter() - start)
    print(
        f"### Compilation\n\n`svmbench run --solver smo --solver ipm --repeat 1` takes {times[0]:.1f} s with an empty "
        f"cache and {times[1]:.1f} s with a full one, so compiling adds **{times[0] - times[1]:.1f} s**."
    )


PARTS = {
    "kernel-4": lambda select_cases: benchmark_kernels(select_cases, 1e-4),
    "kernel-8": lambda select_cases: benchmark_kernels(select_cases, 1e-8),
    "formulations": benchmark_formulations,
    "linear": benchmark_linear,
    "liblinear-8": benchmark_liblinear,
    "auto-peers": benchmark_auto_peers,
    "auto-selection": lambda select_cases: benchmark_selection(select_cases(LINEAR_CASES + TEXT_CASES)),
    "threads": benchmark_two_threads,
    "certify": benchmark_certification,
    "memory": benchmark_memory,
    "compile": benchmark_compilation,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; by default all")
    parser.add_argument("--data", action="append", metavar="NAME", help="only the cases on this data set")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"unknown part {unknown.pop()}")

    def select_cases(cases):
        selected = [case for case in cases if not arguments.data or case.data in arguments.data]
        if not selected:
            parser.error("no such case")
        return selected

    os.environ[THREADS_VARIABLE] = "1"
    # Workers retain the memory that they free. New pages can be very slow in a virtual machine, which would count
    # against the peers that hold a Gram matrix or a large cache.
    os.environ.update(MALLOC_MMAP_MAX_="0", MALLOC_TRIM_THRESHOLD_=str(MEMORY_GB << 30))
    threadpool_limits(1)
    machine = get_machine_info(PACKAGES)
    print(f"{machine['cpu']}; " + ", ".join(f"{name} {machine['versions'][name]}" for name in PACKAGES) + ".\n")
    for part in arguments.parts or PARTS:
        start = time.perf_counter()
        PARTS[part](select_cases)
        print(flush=True)
        print(f"{part} took {time.perf_counter() - start:.0f} s", file=sys.stderr)


if __name__ == "__main__":
    main()
