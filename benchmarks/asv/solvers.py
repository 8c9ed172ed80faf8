"""Time, peak memory, iterations and the certified gap of every solver."""

from importlib.util import find_spec

from svmbench.regression.asv import asv_suite

ALL_SOLVERS = ["smo", "ipm", "dcd", "auto", "osqp", "piqp", "cvxpy", "scipy", "libsvm", "liblinear", "svm-train"]
if find_spec("sklearnex") is not None:
    ALL_SOLVERS.append("onedal")
WINE = {"data": "wine[positive=1,scale=standard]"}

# Each solver reaches the target on the problems that it supports, so a step in `track_best_gap` is a real change.
# "BackEnds" and "Own" are part of the benchmark names under which asv stores results.
BackEnds = asv_suite(
    "BackEnds",
    {"problems": [WINE | {"kernel": ["linear", "rbf"]}, WINE | {"loss": "l2", "intercept": "penalized"}]},
    solvers=ALL_SOLVERS,
    target=1e-5,
)
# Large enough that the inner loops of smo and ipm dominate the time.
Own = asv_suite("Own", data="spambase[scale=standard]", kernel=["linear", "rbf"], solvers=["smo", "ipm"])
Formulations = asv_suite(
    "Formulations",
    {
        "problems": [
            {"data": "plane[n=2000,d=20]", "formulation": ["epsilon-svr", "nu-svr"]},
            {"data": "wave[n=2000]", "formulation": ["epsilon-svr", "nu-svr"], "kernel": "rbf"},
            {"data": "spambase[scale=standard]", "formulation": ["nu-svc", "one-class"], "kernel": "rbf"},
        ]
    },
    solvers=["smo", "ipm"],
)
