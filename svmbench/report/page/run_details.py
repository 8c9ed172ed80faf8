"""What the page shows when a run is opened: its calls at each setting, and its captured output."""

import re
from typing import Any

import pandas as pd

from ...model.verdicts import get_severity
from ..escaping import replace_control_characters
from ..formatting import format_gap
from ..summary import Summary

MAX_OUTPUT_CHARACTERS = 2_000_000  # of all runs together
_TERMINAL_COLOR_CODE = re.compile(r"\x1b\[[\d;]*m")


def build_call_table(summary: Summary) -> pd.DataFrame:
    """Return one row for each run and setting, which the worst of its calls represents. `run` indexes `summary.runs`.

    The call of an iterative solver is the best iterate of a repeat.
    """
    keys = ["problem", "solver"]
    steps = summary.results.steps.merge(summary.attempts[keys].reset_index(names="run"), on=keys)
    steps["severity"] = steps.verdict.map({verdict: get_severity(verdict) for verdict in steps.verdict.unique()})
    steps["is_iterate"] = steps.iterate.notna()
    steps = steps.sort_values(["severity", "gap"], kind="stable")
    calls = steps[~(steps.is_iterate & steps.duplicated(["run", "repeat"]))]
    setting_keys = ["run", "is_iterate", "tol"]
    groups = calls.groupby(setting_keys, dropna=False).seconds
    calls = calls.assign(calls=groups.transform("size"), seconds=groups.transform("median"))
    calls = calls.drop_duplicates(setting_keys, keep="last")
    calls = calls.sort_values(["run", "tol"], ascending=[True, False], na_position="first")
    labels = {tol: f"tol={format_gap(tol)}" for tol in calls.tol.dropna().unique()}
    calls["setting"] = calls.tol.map(labels).astype(object).fillna("defaults").mask(calls.is_iterate, "best iterate")
    columns = ["run", "setting", "calls", "status", "verdict", "gap", "seconds", "iterations"]
    return calls[columns].rename(columns={"verdict": "call_verdict"})


def serialize_outputs(summary: Summary) -> dict[str, Any]:
    """Return the different output `texts`, and by run index an index into them, which is −1 beyond the size limit.

    The runs with the worst verdicts have priority.
    """
    outputs = summary.results.get_outputs()
    text_indices: dict[str, int] = {}
    indices_by_run, character_count = {}, 0
    runs = summary.runs[["problem", "solver", "verdict"]]
    for run in runs.sort_values(
        "verdict", key=lambda verdicts: -verdicts.map(get_severity), kind="stable"
    ).itertuples():
        if not (output := outputs.get((run.problem, run.solver))):
            continue
        if output not in text_indices and character_count + len(output) <= MAX_OUTPUT_CHARACTERS:
            text_indices[output] = len(text_indices)
            character_count += len(output)
        indices_by_run[run.Index] = text_indices.get(output, -1)
    return {"texts": list(map(_clean_output, text_indices)), "indices": indices_by_run}


def _clean_output(output: str) -> str:
    lines = _TERMINAL_COLOR_CODE.sub("", output).expandtabs().splitlines()
    return "\n".join(map(replace_control_characters, lines))
