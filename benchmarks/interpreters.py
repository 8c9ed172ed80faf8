"""The time of one version of scikit-learn in this interpreter and, through `[python=PATH]`, in another.

    python benchmarks/interpreters.py [PATH]

PATH must have the same scikit-learn as this environment; the default is this interpreter, started as another process.
Exits 1 if a ratio differs from 1 by more than MAX_DIFFERENCE.
"""

import sys
from importlib.metadata import version

import numpy as np
from tabulate import tabulate

import svmbench as sb
from svmbench.harness.isolation.solver_process import SolverProcess
from svmbench.registry import find_solver, format_spec

MAX_DIFFERENCE, REPEATS, TOL = 0.1, 41, 1e-3
CASES = [
    ("SVC", "overlap[n=300]", {"kernel": "rbf"}),
    ("SVC", "overlap[n=1000]", {"kernel": "rbf"}),
    ("SVC", "overlap[n=3000]", {"kernel": "rbf"}),
    ("LinearSVC", "overlap[n=10000,d=50]", {"loss": "l2", "intercept": "penalized"}),  # 4 MB to transfer, a fast solve
]


def measure_case(specs, problem):
    """(REPEATS, 2, 2): the seconds and CPU seconds of alternating calls of each solver, as the harness has them."""
    with SolverProcess() as local_worker, SolverProcess() as remote_worker:
        workers = dict(zip(specs, (local_worker, remote_worker), strict=True))
        rounds = [[worker.solve(spec, problem, TOL) for spec, worker in workers.items()] for _ in range(REPEATS)]
    return np.array([[(result.seconds, result.cpu_seconds) for result in results] for results in rounds])


def main(python=sys.executable):
    options = {"python": python}
    other_version = find_solver(format_spec("sklearn.svm:SVC", options)).interpreter.environment["versions"][
        "scikit-learn"
    ]
    if other_version != version("scikit-learn"):
        sys.exit(f"{python} has scikit-learn {other_version}, not {version('scikit-learn')}")
    rows = []
    for class_name, source, settings in CASES:
        name, data = f"sklearn.svm:{class_name}", sb.load(source)
        times = measure_case([name, format_spec(name, options)], sb.Problem(data.X, data.y, **settings))
        # A shared host changes its speed from second to second, so each call is compared with the adjacent one.
        ratios = np.median(times[:, 1] / times[:, 0], axis=0)
        rows.append([class_name, source, *1e3 * np.median(times[:, :, 0], axis=0), *ratios])
    print(
        tabulate(
            rows, ["estimator", "data", "here, ms", "python=PATH, ms", "ratio", "CPU ratio"], "github", floatfmt=".2f"
        )
    )
    sys.exit(any(abs(ratio - 1) > MAX_DIFFERENCE for row in rows for ratio in row[-2:]))


if __name__ == "__main__":
    main(*sys.argv[1:])
