"""How time scales with the row count n and the feature count d, in runs that vary only one of them."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from .formatting import remove_setting

MIN_SIZE_RATIO = 1.5  # of the largest size to the smallest; below it, noise hides any growth
_SIZE_OPTION = re.compile(r"(?<=[\[,])\s*(?:n|d|subsample)=[^,\]]*,?")


def remove_size_options(dataset: str) -> str:
    """Return the data set's name without the options `n`, `d` and `subsample`."""
    return _SIZE_OPTION.sub("", dataset).replace(",]", "]").replace("[]", "")


def has_size_range(runs: pd.DataFrame) -> pd.Series:
    """Return whether each run's `sweep` spans a factor of MIN_SIZE_RATIO in `size`."""
    sizes = runs.groupby("sweep")["size"]
    return sizes.transform("max") >= MIN_SIZE_RATIO * sizes.transform("min")


def find_sweeps(runs: pd.DataFrame) -> pd.DataFrame:
    """Return the runs that belong to a sweep of n or d.

    The added columns are `sweep` (its name), `variable` ("n" or "d") and `size` (that variable's value).
    """
    if runs.dataset.nunique() < 2:  # sizes are options in the name of a data set
        return runs.head(0).assign(sweep="", variable="", size=0)
    problems = list(runs[["problem", "dataset", "part"]].itertuples())

    def remove_sizes(problem_ids: Iterable[str]) -> pd.Series:
        names = [
            remove_size_options(row.dataset) + problem_id.removeprefix(row.dataset)
            for row, problem_id in zip(problems, problem_ids, strict=True)
        ]
        return pd.Series(names, runs.index, dtype=str)

    base_names = remove_sizes(runs.problem)
    names_without_gamma = remove_sizes(remove_setting(row, "gamma") for row in problems)
    sweeps = []
    for variable, constant in (("n", "d"), ("d", "n")):
        remaining = runs.assign(variable=variable, size=runs[variable])
        # The default gamma depends on the data, so runs that form no sweep are grouped again without their gamma.
        for names in (base_names, names_without_gamma):
            constant_values = remaining[constant].map("{:.0f}".format).astype(str)
            candidates = remaining.assign(sweep=names[remaining.index] + f", {constant}=" + constant_values)
            is_in_sweep = has_size_range(candidates)
            sweeps.append(candidates[is_in_sweep])
            remaining = remaining[~is_in_sweep]
    return pd.concat(sweeps, ignore_index=True)


def fit_exponents(sweeps: pd.DataFrame) -> pd.DataFrame:
    """Fit p in seconds ∝ size^p by least squares, for each sweep and solver with verified times at several sizes."""
    keys = ["sweep", "variable", "solver"]
    timed_runs = sweeps[sweeps.seconds > 0]
    logs = np.log(timed_runs[["size", "seconds"]].astype(float))
    x, y = (logs - logs.groupby([timed_runs[key] for key in keys]).transform("mean")).to_numpy().T
    groups = timed_runs.assign(xy=x * y, xx=x * x).groupby(keys, sort=False)
    fits = groups["size"].agg(sizes="nunique", smallest="min", largest="max")
    fits.insert(0, "exponent", groups.xy.sum() / groups.xx.sum())
    return fits[fits.sizes > 1].reset_index()
