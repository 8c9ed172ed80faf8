"""The Markdown tables of the comparisons with peers."""

from statistics import geometric_mean

import pandas as pd
from tabulate import tabulate


def describe_case(case, problem):
    return {"data": case.name, "size": f"{problem.n} × {problem.d}", "problem": case.settings_label}


def format_number(x):
    return f"{x:.0f}" if x >= 10 else f"{x:.1f}" if x >= 1 else f"{x:.2g}"


def format_ratio(ratio, is_lower_bound):
    if not ratio > 0:
        return "–"
    return f"**≥ {format_number(ratio)}**" if is_lower_bound else f"**{format_number(ratio)}**"


def format_table(rows):
    return tabulate(rows, headers="keys", tablefmt="github", showindex=False, disable_numparse=True)


def print_ratio_summary(names, ratios, is_lower_bound):
    """The name of a held-out case ends with an asterisk."""
    names, ratios, is_lower_bound = pd.Series(names), pd.Series(ratios), pd.Series(is_lower_bound)
    measured_ratios = ratios[ratios > 0]
    for label, subset in ("All", measured_ratios), ("Held-out", measured_ratios[names.str.endswith("*")]):
        if len(subset):
            minimum_text = f"the minimum is {format_number(subset.min())} ({names[subset.idxmin()]})"
            mean_text = format_number(geometric_mean(subset))
            if is_lower_bound[subset.index].any():
                mean_text = f"at least {mean_text}"
            print(f"{label} {len(subset)} cases: the geometric mean is {mean_text}, and {minimum_text}.")
    if len(measured_ratios) < len(ratios):
        print(f"Excluded, with no measured time: {', '.join(names[~(ratios > 0)])}.")
