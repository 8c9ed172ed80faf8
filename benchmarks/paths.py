"""smo's path over C against LIBSVM at each C, on one thread. Prints the table of docs/measurements.md.

python benchmarks/paths.py [--data NAME]...
"""

import argparse
import os
import sys
import time
from functools import partial
from statistics import geometric_mean

import numpy as np
from peers import format_number, format_table
from peers_cases import HELD_OUT, PeerCase
from threadpoolctl import threadpool_limits

import svmbench as sb
from svmbench.numerics.resources import THREADS_VARIABLE

TARGET = 1e-4
C_VALUES = [2.0**exponent for exponent in range(-3, 8)]
PEER_TOLERANCES = [2.0**-exponent for exponent in range(30)]
MAX_REPEATS = 5
MAX_DENSE_COLUMNS = 1000  # up to this, LIBSVM is faster on dense rows
# Each data set with its row limit, which keeps the loop over SVC short. A third of them are held out.
ROW_LIMITS = {
    **{"diabetes": None, "german.numer": None, "splice": None, "satimage": None, "spambase": None},
    **{"usps": 4000, "a6a": 4000, "magic04": 6000},
    **{"australian": None, "pcmac": None, "svmguide1": None, "pendigits": None},
}
PEERS = "SVC", "shared Gram"


def measure_seconds(function, budget_seconds):
    """Return the shortest CPU time of the calls that start within `budget_seconds`, and the last result."""
    times = []
    while len(times) < MAX_REPEATS and sum(times) < budget_seconds:
        start = time.process_time()
        result = function()
        times.append(time.process_time() - start)
    return min(times), result


def measure_peer(problem, first_index):
    """Return LIBSVM's time at the loosest of PEER_TOLERANCES[first_index:] that is certified, and its index."""
    for index in range(first_index, len(PEER_TOLERANCES)):
        solve = partial(sb.solve, problem, "libsvm", PEER_TOLERANCES[index])
        seconds, solution = measure_seconds(solve, 1e-9)
        if sb.certify(problem, solution).gap <= TARGET:
            return min(seconds, measure_seconds(solve, 0.1)[0]) if seconds < 0.1 else seconds, index
    sys.exit(f"LIBSVM does not reach a gap of {TARGET:g} on {problem}")


def measure_peers(problem):
    """Return the times of the loop over SVC, and of the loop on one Gram matrix, whose computation counts once."""
    dense_problem = problem.to_dense()
    gram_seconds, K = min(
        (measure_seconds(variant.gram, 0.3) for variant in (problem, dense_problem)), key=lambda timed: timed[0]
    )
    precomputed = sb.Problem(K, problem.y, kernel="precomputed")
    svc_problem = dense_problem if problem.d <= MAX_DENSE_COLUMNS else problem
    svc_seconds, index = 0.0, 0
    for C in C_VALUES:
        seconds, index = measure_peer(precomputed.replace(C=C), max(index - 2, 0))  # a larger C needs a tighter one
        gram_seconds += seconds
        svc_seconds += measure_peer(svc_problem.replace(C=C), index)[0]  # it takes the same steps
    return svc_seconds, gram_seconds


def measure_case(name):
    case = PeerCase(name, kernel="rbf")
    problem = case.build_problem()
    problem = problem.take(np.sort(np.random.default_rng(0).permutation(problem.n)[: ROW_LIMITS[name]]))
    solve_path = partial(sb.solve_path, problem, C_VALUES, "smo", TARGET)
    for C, solution in zip(C_VALUES, solve_path(), strict=True):  # this call also loads the compiled loops
        if not sb.certify(problem.replace(C=C), solution).gap <= TARGET:
            sys.exit(f"smo's solution for {name} at C={C:g} is not certified")
    path_seconds = measure_seconds(lambda: list(solve_path()), 1)[0]
    loop_seconds = measure_seconds(lambda: [sb.solve(problem.replace(C=C), "smo", TARGET) for C in C_VALUES], 0.5)[0]
    peer_seconds = dict(zip(PEERS, measure_peers(problem), strict=True))
    ratios = {peer: seconds / path_seconds for peer, seconds in peer_seconds.items()}
    times = {"path": path_seconds, "smo at each C": loop_seconds} | peer_seconds
    row = {"data": case.name, "size": f"{problem.n} × {problem.d}"}
    row |= {label: format_number(1000 * seconds) for label, seconds in times.items()}
    row |= {f"ratio to {peer}": f"**{format_number(ratio)}**" for peer, ratio in ratios.items()}
    print(" ", *row.values(), file=sys.stderr)
    return row, ratios


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", action="append", choices=ROW_LIMITS, metavar="NAME", help="only this data set")
    names = parser.parse_args().data or ROW_LIMITS
    os.environ[THREADS_VARIABLE] = "1"
    threadpool_limits(1)
    rows, ratios = zip(*map(measure_case, names), strict=True)
    print(f"### RBF paths over C = 2⁻³ … 2⁷, to a gap of {TARGET:.0e} (ms)\n\n{format_table(rows)}\n")
    held_out_ratios = [case_ratios for name, case_ratios in zip(names, ratios, strict=True) if name in HELD_OUT]
    for label, subset in ("All", ratios), ("Held-out", held_out_ratios):
        if subset:
            means = [f"{geometric_mean(case[peer] for case in subset):.1f} to {peer}" for peer in PEERS]
            print(f"{label} {len(subset)} cases: the geometric mean of the ratio is {' and '.join(means)}.")


if __name__ == "__main__":
    main()
