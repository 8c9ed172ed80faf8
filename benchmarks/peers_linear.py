"""`auto` against LIBLINEAR and ReHLine, and against svmbench's other solvers.

The calls run in this process, since a peer's data is converted before its clock starts. A time is the least CPU time
of interleaved repeats.
"""

import ctypes
import signal
import sys
import time
import warnings
from contextlib import contextmanager
from copy import copy
from functools import partial
from statistics import geometric_mean

import numpy as np
import rehline
import sklearn
from liblinear import liblinearutil
from peers_tables import describe_case, format_number, format_ratio, format_table, print_ratio_summary
from scipy import sparse
from sklearn.svm import LinearSVC

import svmbench as sb
from svmbench.certificate.certificate import compute_certificate
from svmbench.registry import find_solver

PEER_TOLERANCES = 0.25 ** np.arange(12)  # the search also tries twice the first that succeeds
PEER_TIMEOUT_SECONDS = 3.0
SLOWDOWN_LIMIT = 2  # a solver is abandoned once a call takes this many times as long as the fastest so far
REPEAT_SECONDS, MIN_REPEATS, MAX_REPEATS = 0.4, 3, 20
BATCH_SECONDS = 0.005  # short calls run in a row, since the first finds the caches filled by another solver
MAX_DENSE_ENTRIES = 2e7
MAX_ITERATIONS = 100_000
LIBC, M_TRIM_THRESHOLD, M_MMAP_MAX = ctypes.CDLL(None), -1, -4


def retain_freed_memory():
    """As the workers of the other comparisons do, so that a repeat incurs no new page faults."""
    LIBC.mallopt(M_MMAP_MAX, 0)
    LIBC.mallopt(M_TRIM_THRESHOLD, 2**31 - 1)


def build_liblinear_fit(problem, solver_type):
    """LIBLINEAR's own package, on data in its own format. It stops after 300 epochs, whatever the tolerance."""
    data = liblinearutil.problem(problem.y, sparse.csr_matrix(problem.X, copy=True), 1)
    costs = {sign: problem.costs[problem.y == sign][0] / (2 if problem.loss == "l2" else 1) for sign in (1, -1)}

    def fit(tol):
        LIBC.srand(1)
        options = f"-s {solver_type} -B 1 -w1 {costs[1]} -w-1 {costs[-1]} -e {tol} -q"
        model = liblinearutil.train(data, options)
        return model.label[0] * np.ctypeslib.as_array(model.w, (problem.d + 1,))

    return fit


def build_sklearn_fit(problem, dual):
    loss, C = ("hinge", problem.C) if problem.loss == "l1" else ("squared_hinge", problem.C / 2)
    X, weights = problem.X.copy(), problem.weights.copy() if problem.is_weighted else None

    def fit(tol):
        model = LinearSVC(loss=loss, C=C, dual=dual, tol=tol, max_iter=MAX_ITERATIONS, random_state=0)
        model.fit(X, problem.y, weights)
        return np.append(model.coef_, model.intercept_)

    return fit


def build_rehline_fit(problem, is_dense):
    """Its solver, without the estimator's validation. A column of ones is the penalized intercept."""
    X = sparse.hstack([sparse.csr_array(problem.X), np.ones((problem.n, 1))], format="csr")
    X, y, costs = X.toarray() if is_dense else X, problem.y[None], problem.costs[None]
    if problem.loss == "l1":
        losses = {"U": -costs * y, "V": costs.copy()}
    else:
        losses = {"U": None, "V": None, "S": -np.sqrt(costs) * y, "T": np.sqrt(costs), "Tau": np.inf * costs}
    # Its tolerance is a relative gap, so it starts lower than the others.
    return lambda tol: rehline.ReHLine_solver(X, **losses, max_iter=MAX_ITERATIONS, tol=tol / 100, verbose=0).beta


def generate_peer_fits(problem):
    """Yield each peer's name with each of its applicable settings, as a function from a tolerance to (w, b)."""
    is_l2 = problem.loss == "l2"
    for solver_type in (2, 1) if is_l2 else (3,):
        yield "liblinear-official", build_liblinear_fit(problem, solver_type)
    for dual in (False, True) if is_l2 else (True,):
        yield "LinearSVC", build_sklearn_fit(problem, dual)
    if problem.is_sparse:
        yield "ReHLine", build_rehline_fit(problem, is_dense=False)
    if problem.n * problem.d <= MAX_DENSE_ENTRIES:
        yield "ReHLine", build_rehline_fit(problem, is_dense=True)


def time_call(call):
    start = time.thread_time()
    result = call()
    return time.thread_time() - start, result


def time_interleaved_calls(calls):
    """`calls` maps names to functions. Return the least seconds of each."""
    times, deadline = {name: [] for name in calls}, time.thread_time() + REPEAT_SECONDS
    for repeat in range(MAX_REPEATS):
        for name, call in calls.items():
            seconds = [time_call(call)[0]]
            while sum(seconds) < BATCH_SECONDS:
                seconds.append(time_call(call)[0])
            times[name] += seconds
        if repeat + 1 >= MIN_REPEATS and time.thread_time() > deadline:
            break
    return {name: min(seconds) for name, seconds in times.items()}


def search_tolerance(problem, fit, max_objective, timeout):
    """Return the loosest tolerance whose model has at most `max_objective`, or None; and that call's seconds.

    Without such a tolerance, the seconds are those of the call that exceeded `timeout`, or None.
    """

    def try_tolerance(tol):
        seconds, coefficients = time_call(partial(fit, tol))
        return compute_certificate(problem, sb.Solution(w=coefficients[:-1], b=coefficients[-1]))[0].primal, seconds

    objectives = []
    for tol in PEER_TOLERANCES:
        objective, seconds = try_tolerance(tol)
        if objective <= max_objective:
            looser_objective, looser_seconds = try_tolerance(2 * tol)
            return (2 * tol, looser_seconds) if looser_objective <= max_objective else (tol, seconds)
        if seconds > timeout:
            return None, seconds
        objectives.append(objective)
        if objectives.count(objective) == 3:  # its iteration limit applies
            break
    return None, None


def build_own_call(name, problem, tol):
    """Each call gets a copy of `problem`, without what an earlier call has cached on it."""
    solver = find_solver(name)
    return lambda: solver(copy(problem), tol)


def compare_with_peers(problem, target):
    lower = sb.certify(problem, sb.solve(problem, "auto", 1e-7)).lower
    calls, abandoned_seconds = {("auto", 0): build_own_call("auto", problem, target)}, {}
    assert sb.certify(problem, calls["auto", 0]()).gap <= target
    timeout, cells = PEER_TIMEOUT_SECONDS, {"auto": ""}
    for index, (name, fit) in enumerate(generate_peer_fits(problem)):
        tol, seconds = search_tolerance(problem, fit, lower / (1 - target), timeout)
        cells[name] = "not reached"
        if tol:
            calls[name, index], timeout = partial(fit, tol), min(timeout, SLOWDOWN_LIMIT * seconds + 0.002)
        elif seconds:
            abandoned_seconds[name] = min(seconds, abandoned_seconds.get(name, np.inf))
    times = {}
    for (name, _), seconds in time_interleaved_calls(calls).items():
        times[name] = min(seconds, times.get(name, np.inf))
    cells |= format_times(times, abandoned_seconds)
    own_seconds = times.pop("auto")
    fastest = min([*times.values(), *abandoned_seconds.values()], default=np.nan)
    return cells, fastest / own_seconds, fastest not in times.values()


def format_times(times, abandoned_seconds):
    cells = {name: f"> {format_number(1000 * seconds)}" for name, seconds in abandoned_seconds.items()}
    return cells | {name: format_number(1000 * seconds) for name, seconds in times.items()}


def benchmark_linear_peers(cases, target=1e-4):
    retain_freed_memory()
    rows, ratios, is_lower_bound = [], [], []
    for case in cases:
        problem = case.build_problem(intercept="penalized")
        with (
            warnings.catch_warnings(action="ignore"),  # of iteration limits; the certificate decides
            sklearn.config_context(assume_finite=True, skip_parameter_validation=True),
        ):
            cells, ratio, is_bound = compare_with_peers(problem, target)
        rows.append(describe_case(case, problem) | cells | {"ratio": format_ratio(ratio, is_bound)})
        ratios.append(ratio)
        is_lower_bound.append(is_bound)
    print(f"### auto against LIBLINEAR and ReHLine, to a gap of {target:.0e} (ms)\n\n{format_table(rows)}\n")
    print_ratio_summary([case.name for case in cases], ratios, is_lower_bound)


@contextmanager
def limit_cpu_time(seconds):
    """Raise TimeoutError at the next call of a solver's function. numba can crash if a signal handler raises."""

    def raise_timeout(frame, event, _):
        if event == "call" and frame.f_globals.get("__name__", "").startswith("svmbench.solvers."):
            raise TimeoutError

    signal.signal(signal.SIGPROF, lambda *_: sys.setprofile(raise_timeout))
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        sys.setprofile(None)


def compare_with_own_solvers(problem, target):
    calls, abandoned_seconds = {"auto": build_own_call("auto", problem, target)}, {}
    assert sb.certify(problem, calls["auto"]()).gap <= target
    timeout = SLOWDOWN_LIMIT * time_call(calls["auto"])[0] + 0.02
    cells = {"auto": ""}
    for name in "dcd", "ipm", "smo":
        call, cells[name] = build_own_call(name, problem, target), "not reached"
        try:
            with limit_cpu_time(timeout):
                solution = call()
        except TimeoutError:
            abandoned_seconds[name] = timeout
        else:
            if sb.certify(problem, solution).gap <= target:
                calls[name] = call
    times = time_interleaved_calls(calls)
    cells |= format_times(times, abandoned_seconds)
    return cells, times.pop("auto") / min([*times.values(), *abandoned_seconds.values()], default=np.nan)


def load_compiled_loops(problem):
    """Loading them within a timeout would count against a solver."""
    rows = np.concatenate([np.flatnonzero(problem.y == sign)[:150] for sign in (1, -1)])
    for name in "dcd", "ipm", "smo":
        sb.solve(problem.take(rows), name, 1e-4)


def benchmark_selection(cases):
    retain_freed_memory()
    rows, ratios = [], {}
    for case in cases:
        problem = case.build_problem()
        load_compiled_loops(problem)
        for target in 1e-4, 1e-8:
            cells, ratio = compare_with_own_solvers(problem, target)
            ratios[f"{case.name} at {target:.0e}"] = ratio
            rows.append(describe_case(case, problem) | {"gap": f"{target:.0e}"} | cells | {"ratio": f"**{ratio:.2f}**"})
    print(f"### auto against the fastest of dcd, ipm and smo (ms)\n\n{format_table(rows)}\n")
    worst = max(ratios, key=ratios.get)
    print(
        f"The geometric mean is {geometric_mean(ratios.values()):.2f}, and the maximum {ratios[worst]:.2f} ({worst})."
    )
