"""The true and false positive rates of `check` for a 1.5x slowdown: one baseline, then alternating trials.

python benchmarks/regression_slowdown.py [TRIALS]
"""

import sys
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from svmbench.regression.check.runner import run_check

# The same solution from two solves or from three, which is exactly 1.5 times the work.
PLUGIN = f"""
import sys
sys.path.insert(0, {str(Path(__file__).parents[1] / "tests")!r})
import svmbench as sb
from helpers import textbook_smo

@sb.solver("mine", ladder=[1e-7])
def solve(problem, tol):
    return [textbook_smo.solve.function(problem, tol) for _ in range(SOLVES)][0]
"""


def main():
    trial_count = int(sys.argv[1]) if sys.argv[1:] else 20
    start_time = time.perf_counter()
    statuses = {2: Counter(), 3: Counter()}
    ratios = {2: [], 3: []}
    with TemporaryDirectory() as directory:
        plugin, baseline = Path(directory, "mine.py"), Path(directory, "baseline.tsv")

        def check_plugin(solve_count, **options):
            plugin.write_text(PLUGIN.replace("SOLVES", str(solve_count)))
            suite = {"data": "overlap[n=100,d=5]", "solvers": [plugin], "defaults": False}
            return run_check(suite, baseline, on_event=lambda event: None, **options)

        assert check_plugin(2, update=True).status == 0
        for _ in range(trial_count):
            for solve_count in statuses:
                result = check_plugin(solve_count)
                statuses[solve_count][result.status] += 1
                ratios[solve_count].append(result.changes[0].ratio)

    print("| code | trials | exit 3 (slower) | exit 0 | measured ratio |\n|---|---|---|---|---|")
    for solve_count, name in ((3, "1.5 times the work"), (2, "unchanged")):
        counts, measured_ratios = statuses[solve_count], ratios[solve_count]
        ratio_range = f"{min(measured_ratios):.2f} to {max(measured_ratios):.2f}"
        print(f"| {name} | {trial_count} | {counts[3]} | {counts[0]} | {ratio_range} |")
    print(f"\nAll trials took {time.perf_counter() - start_time:.0f} s.")


if __name__ == "__main__":
    main()
