"""The time to build and open the report, for the `quick` suite and for 20,000 runs. Prints a Markdown table.

python benchmarks/reporting.py [DIRECTORY]   DIRECTORY holds a run of `quick`; without it, one is made
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from helpers.browser import launch_browser
from helpers.synthetic_results import attach_random_details, make_random_results

import svmbench as sb


def time_report_build(case: str, output_directory: Path) -> None:
    """In a new process, so that imports count as they do at the end of a run."""
    if case == "large":
        results = make_random_results(
            [f"solver{k}" for k in range(12)], [f"set{k}[scale=standard]" for k in range(556)]
        )
        attach_random_details(results, row_count=40)
    else:
        results = sb.read_results(case)
    start = time.perf_counter()
    from svmbench.report.terminal import print_summary
    from svmbench.report.write import write_report

    write_report(results, output_directory)
    print_summary(results)
    print(len(results.runs), time.perf_counter() - start)


def main(quick_directory: str | None = None) -> None:
    with tempfile.TemporaryDirectory() as temporary_directory, launch_browser("chromium") as browser:
        output_directory = Path(temporary_directory)
        if quick_directory is None:
            quick_directory = str(sb.run("quick", out=output_directory / "quick", report=False).path)
        print("| results | runs | build | report.html | open and draw | hide a solver |\n|---|--:|--:|--:|--:|--:|")
        for name, case in (("the suite `quick`", quick_directory), ("synthetic, 12 solvers", "large")):
            output = subprocess.check_output([sys.executable, __file__, "--build", case, output_directory], text=True)
            run_count, seconds = output.split()[-2:]
            report, start = output_directory / "report.html", time.perf_counter()
            with browser.open_report(report):
                render_time = time.perf_counter()
                browser.click("#solvers input")
                toggle_time = time.perf_counter()
            print(
                f"| {name} | {int(run_count):,} | {float(seconds):.1f} s | {report.stat().st_size / 1e6:.1f} MB "
                f"| {render_time - start:.1f} s | {toggle_time - render_time:.1f} s |"
            )


if __name__ == "__main__":
    if "--build" in sys.argv:
        time_report_build(sys.argv[2], Path(sys.argv[3]))
    else:
        main(*sys.argv[1:])
