"""The overhead of the harness, and whether its timing is unbiased. Prints a Markdown table.

python benchmarks/harness.py [overhead] [whole] [growth] [start] [small] [twins]
"""

import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path
from statistics import geometric_mean, median

import numpy as np
import psutil
from sklearn.datasets import load_iris

import svmbench as sb
from svmbench.model.verdicts import Verdict
from svmbench.registry import find_solver

SOLVER_COUNT = 5


def run_tiny_suite(run_count, on_event):
    """Each run is one call of ipm on 20 rows: isolated, certified against a reference, and committed to disk."""
    solvers = [replace(find_solver("ipm"), name=f"ipm{k}", ladder=(1e-8,)) for k in range(SOLVER_COUNT)]
    grid = {"data": "overlap[n=20,d=2]", "seed": range(run_count // SOLVER_COUNT // 20), "C": np.geomspace(0.1, 10, 20)}
    with tempfile.TemporaryDirectory() as output_directory:
        results = sb.run(
            **grid,
            solvers=solvers,
            repeat=1,
            defaults=False,
            analyze=False,
            report=False,
            out=output_directory,
            on_event=on_event,
        )
    assert len(results.steps) == run_count and set(results.runs.verdict) == {Verdict.OPTIMAL}
    return results.runs


def measure_overhead():
    store_times = []

    def record_store_time(event):
        if event.kind == "run":
            store_times.append(time.perf_counter())

    runs = run_tiny_suite(2000, record_store_time)
    # From one stored run to the next, less the solver's own time. The first problem starts the workers.
    costs = (np.diff(store_times, prepend=0) - runs.seconds.to_numpy()).reshape(-1, SOLVER_COUNT)[1:] * 1e3
    yield "Overhead of one isolated, certified and stored call", f"{costs[:, 1:].mean():.2f} ms"
    yield "The same for a problem's first call, which also finds its reference", f"{costs[:, 0].mean():.2f} ms"


def measure_suite(run_count):
    """Return the seconds, the peak memory of the run and its workers together, and the main process's final memory."""
    main_process, memory_samples, run_counter = psutil.Process(), [], iter(range(1, run_count + 1))

    def sample_memory(event):
        if event.kind == "run" and next(run_counter) % 500 == 0:
            memory_samples.append(
                sum(process.memory_info().rss for process in [main_process, *main_process.children(recursive=True)])
            )

    start = time.perf_counter()
    run_tiny_suite(run_count, sample_memory)
    return time.perf_counter() - start, max(memory_samples), main_process.memory_info().rss


def measure_scaling():
    for run_count in (2000, 20_000):
        with ProcessPoolExecutor(1, get_context("spawn")) as executor:
            seconds, peak_bytes, final_bytes = executor.submit(measure_suite, run_count).result()
        memory = f"{peak_bytes / 1e6:.0f} MB in all processes, "
        memory += f"then {final_bytes / 1e6:.0f} MB in the one that holds the tables"
        yield f"A suite of {run_count:,} runs", f"{seconds:.1f} s; {memory}"


def time_commands(commands, repeat_count, directory=None):
    """The median seconds of each Python command, over alternating runs."""
    times = {name: [] for name in commands}
    for _ in range(repeat_count):
        for name, arguments in commands.items():
            start_time = time.perf_counter()
            subprocess.run([sys.executable, *arguments], check=True, capture_output=True, cwd=directory)
            times[name].append(time.perf_counter() - start_time)
    return {name: median(seconds) for name, seconds in times.items()}


def measure_startup():
    commands = {"svmbench --help": ["-m", "svmbench", "--help"], "import pandas": ["-c", "import pandas"]}
    for name, seconds in time_commands(commands, 9).items():
        yield f"`{name}`", f"{1e3 * seconds:.0f} ms"


def measure_small_run():
    fit_script = (
        "import numpy, sklearn.svm; table = numpy.loadtxt('iris.csv', delimiter=',', skiprows=1); "
        "sklearn.svm.SVC(kernel='linear').fit(table[:, :-1], table[:, -1])"
    )
    run_arguments = ["-m", "svmbench", "run", "--data", "iris.csv"]
    commands = {"fit": ["-c", fit_script], "fresh": [*run_arguments, "--fresh"], "reused": run_arguments}
    table = load_iris(as_frame=True).frame
    with tempfile.TemporaryDirectory() as directory:
        table.assign(target=table.target // 2).to_csv(Path(directory, "iris.csv"), index=False)
        seconds = time_commands(commands, 3, directory)
    yield "A process that imports scikit-learn and fits SVC on a file of 150 rows", f"{seconds['fit']:.2f} s"
    for name, title in {"fresh": "`svmbench run` on that file", "reused": "The same, with every run reused"}.items():
        yield title, f"{seconds[name]:.2f} s, {seconds[name] / seconds['fit']:.1f} times that"


def measure_whole_run():
    """The difference between two runs with default settings, so that their start-up cancels."""

    def measure_run(problem_count):
        arguments = ["-m", "svmbench", "run", "--data", "overlap[n=20,d=2]", "--fresh"]
        arguments += [f"--solver={name}" for name in ("smo", "ipm", "libsvm", "piqp", "osqp")]
        arguments += [f"--seed={seed}" for seed in range(problem_count)]
        with tempfile.TemporaryDirectory() as directory:
            seconds = time_commands({"run": arguments}, 1, directory)["run"]
            steps = sb.read_results(Path(directory, "results")).steps
        return np.array([seconds - steps.seconds.sum(), len(steps)])

    seconds, call_counts = np.transpose([measure_run(110) - measure_run(10) for _ in range(3)])
    cost = f"{1e3 * median(seconds / call_counts):.2f} ms ({median(call_counts) / 500:.0f} calls a run)"
    yield "One more call in a whole `svmbench run`, with the analysis, pairs and report", cost


def measure_timing_bias():
    names = ["smo", "ipm"]
    solvers = [solver for name in names for solver in (name, replace(find_solver(name), name=f"{name} copy"))]
    seconds = sb.run("standard", solvers=solvers, analyze=False).runs.pivot(
        index="problem", columns="solver", values="seconds"
    )
    for name in names:
        ratios = (seconds[f"{name} copy"] / seconds[name]).dropna()
        spread = f"{len(ratios)} problems, nine in ten from {ratios.quantile(0.05):.2f} to {ratios.quantile(0.95):.2f}"
        yield (
            f"{name} under a second name, on `standard`",
            f"{geometric_mean(ratios):.3f} times its own time ({spread})",
        )


if __name__ == "__main__":
    parts = {
        "overhead": measure_overhead,
        "whole": measure_whole_run,
        "growth": measure_scaling,
        "start": measure_startup,
        "small": measure_small_run,
        "twins": measure_timing_bias,
    }
    print("| What | Measured |\n|---|---|")
    for name in sys.argv[1:] or parts:
        for description, measurement in parts[name]():
            print(f"| {description} | {measurement} |", flush=True)
