"""The time of `svmbench.load` on a large table, compared with the library's reader alone.

python benchmarks/loading.py [ROWS]
"""

import statistics
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

import svmbench as sb
from svmbench.numerics.resources import get_thread_count

REPEATS = 5


def write_input_files(directory: Path, row_count: int) -> None:
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(row_count, 19)).round(6), rng.integers(2, size=row_count)
    table = pd.DataFrame(X).add_prefix("x").assign(y=y)
    table.to_parquet(directory / "table.parquet")
    options = csv.WriteOptions(quoting_style="none")
    csv.write_csv(pa.table(table), directory / "table.csv", options)
    csv.write_csv(pa.table(table.assign(y=np.where(y, "yes", "other"))), directory / "text.csv", options)
    dump_svmlight_file(X, y, str(directory / "table.svm"), zero_based=False)


def read_csv(path: str) -> pd.DataFrame:
    return csv.read_csv(path).to_pandas()


def main(row_count: int = 1_000_000) -> None:
    cases = [
        ("CSV", "table.csv", "`pyarrow.csv.read_csv(path).to_pandas()`", read_csv),
        ("CSV, text labels", "text.csv", "`pyarrow.csv.read_csv(path).to_pandas()`", read_csv),
        ("Parquet", "table.parquet", "`pandas.read_parquet(path)`", pd.read_parquet),
        ("LIBSVM", "table.svm", "`load_svmlight_file(path)`", load_svmlight_file),
    ]
    print(
        f"{row_count:,} rows and 20 columns; threads: {get_thread_count()}; the median of {REPEATS} alternating runs.\n"
    )
    print("| format | the library alone | its seconds | `sb.load` | ratio |\n|---|---|---|---|---|")
    with TemporaryDirectory() as directory:
        write_input_files(Path(directory), row_count)
        for title, name, call, reader in cases:
            path = str(Path(directory, name))
            assert sb.load(path).X.shape == (row_count, 19)
            runs = [(time_call(reader, path), time_call(sb.load, path)) for _ in range(REPEATS)]
            library_seconds, load_seconds = map(statistics.median, zip(*runs, strict=True))
            ratio = load_seconds / library_seconds
            print(f"| {title} | {call} | {library_seconds:.2f} | {load_seconds:.2f} | {ratio:.2f} |", flush=True)


def time_call(function, path: str) -> float:
    start = time.perf_counter()
    function(path)
    return time.perf_counter() - start


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
