"""The time that svmbench itself takes, excluding the solvers."""

import subprocess
import sys
import time

import pandas as pd
from sklearn.datasets import dump_svmlight_file

import svmbench as sb
from svmbench.report.write import write_report


class Verification:
    params = ("linear", "rbf")
    param_names = ("kernel",)
    timeout = 300
    number = 1

    def setup(self, kernel):
        data = sb.load("spambase", scale="standard")
        self.problem = sb.Problem(data.X, data.y, kernel=kernel)
        self.solution = sb.analyze(self.problem).solution

    def time_certify(self, kernel):
        assert sb.certify(self.problem, self.solution).gap < 1e-6

    def time_analyze(self, kernel):
        assert sb.analyze(self.problem).certificate.gap < 1e-9


class Loading:
    params = ("spambase", "rows.csv", "rows.svm")
    param_names = ("source",)

    def setup_cache(self):
        data = sb.load("overlap", n=20_000, d=20)
        pd.DataFrame(data.X).add_prefix("x").assign(label=data.y).to_csv("rows.csv", index=False)
        dump_svmlight_file(data.X, data.y, "rows.svm", zero_based=False)

    def setup(self, source):
        sb.load(source)

    def time_load(self, source):
        sb.load(source)


class Harness:
    timeout = 300

    def setup_cache(self):
        """A run whose solves take next to no time, and the seconds between its first result and its last."""
        ends = []
        results = sb.run(
            data="overlap[n=20,d=2]",
            C=[1 + k / 100 for k in range(30)],
            solvers=["smo"],
            repeat=1,
            on_event=lambda event: event.kind == "run" and ends.append(time.perf_counter()),
        )
        assert (results.runs.verdict == "optimal").all()
        return results, (ends[-1] - ends[0]) / (len(ends) - 1)

    setup_cache.timeout = 300

    def track_overhead(self, cache):
        return cache[1]

    track_overhead.unit = "seconds"

    def time_report(self, cache):
        write_report(cache[0], "report")


class StartUp:
    def timeraw_import(self):
        return "from svmbench import Problem"

    def time_help(self):
        subprocess.run([sys.executable, "-m", "svmbench", "--help"], check=True, capture_output=True)
