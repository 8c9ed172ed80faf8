"""The outcomes of `conform` for each solver, on every fixed case and with no random search.

python benchmarks/regression_backends.py [SOLVER...]
"""

import sys
from collections import Counter

from svmbench.conformance.case_runner import CaseRunner

OUTCOMES = ("right", "imprecise", "unconverged", "skipped", "stalled", "wrong")
SOLVERS = ("smo", "ipm", "piqp", "cvxpy", "osqp", "scipy", "liblinear", "libsvm", "svm-train", "onedal")


def print_table(solver_names, is_c_svc):
    print(f"| solver | {' | '.join(OUTCOMES)} | failed on (relative error) |\n{'|---' * 8}|")
    for name in solver_names:
        with CaseRunner(name) as runner:
            cases = [case for case in runner.fixed_cases if (case.problem.formulation == "c-svc") == is_c_svc]
            results = [runner.run_case(case) for case in cases]
        counts = Counter(result.outcome for result in results)
        failures = ", ".join(f"`{result.case.name}` ({result.error:.2g})" for result in results if result.is_failure)
        print(f"| `{name}` | {' | '.join(str(counts[outcome]) for outcome in OUTCOMES)} | {failures} |", flush=True)


def main():
    for title, is_c_svc in (("C-SVC", True), ("The other formulations", False)):
        print(f"\n{title}:\n")
        print_table(sys.argv[1:] or SOLVERS, is_c_svc)


if __name__ == "__main__":
    main()
