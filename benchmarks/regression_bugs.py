"""Seed each bug of tests/helpers/seeded_bugs.py into a correct solver, and run `svmbench conform` at its defaults.

python benchmarks/regression_bugs.py [--precision float32] [BUG...]
"""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from helpers.seeded_bugs import BUGS, FORMULATION_BUGS, HELD_OUT_BUGS, HELD_OUT_FORMULATION_BUGS, write_seeded_bug


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bugs", nargs="*", metavar="BUG")
    parser.add_argument("--precision", choices=["float64", "float32"], default="float64")
    arguments = parser.parse_args()
    print("| bug | blind | exit status | seconds | rows | broken condition | likely cause |")
    print("|---|---|---|---|---|---|---|")
    names, detected_count, max_seconds = arguments.bugs or list(BUGS | FORMULATION_BUGS), 0, 0.0
    for name in names:
        with TemporaryDirectory() as directory:
            command = [
                sys.executable,
                "-m",
                "svmbench",
                "conform",
                write_seeded_bug(name, directory, arguments.precision),
                "--out",
                directory,
            ]
            start_time = time.perf_counter()
            status = subprocess.run(command, capture_output=True).returncode
            seconds = time.perf_counter() - start_time
            saved_cases = [
                json.loads(path.read_bytes())
                for path in sorted(Path(directory).glob("*.json"), key=lambda path: path.stat().st_mtime_ns)
            ]
        failure_cells = ["", "", ""]
        if saved_cases:
            failure_cells = [
                len(saved_cases[0]["y"]),
                saved_cases[0]["broken"].partition(":")[0],
                saved_cases[0]["likely_cause"] or "",
            ]
        cells = [
            name.replace("_", " "),
            "yes" if name in HELD_OUT_BUGS | HELD_OUT_FORMULATION_BUGS else "no",
            status,
            f"{seconds:.1f}",
            *failure_cells,
        ]
        print("|", " | ".join(map(str, cells)), "|", flush=True)
        detected_count, max_seconds = detected_count + (status == 1 and bool(saved_cases)), max(max_seconds, seconds)
    print(f"\nDetected {detected_count} of {len(names)}; the slowest run took {max_seconds:.1f} s.")


if __name__ == "__main__":
    main()
