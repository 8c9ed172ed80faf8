"""`svmbench analyze`."""

from math import isnan
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from ...errors import NotSeparable
from .. import options

if TYPE_CHECKING:
    from ...analysis.optimum import Optimum


def analyze_problem(
    data: Annotated[str, Argument(help="A name, a generator with options, or a file.")],
    formulation: Annotated[str, Option("--formulation", help=options.FORMULATION_HELP)] = "c-svc",
    nu: Annotated[float | None, Option("--nu", help=options.NU_HELP)] = None,
    epsilon: Annotated[float | None, Option("--epsilon", help=options.EPSILON_HELP)] = None,
    loss: Annotated[str, Option("--loss", help="hard, l1 or l2.")] = "l1",
    costs: Annotated[
        list[float] | None,
        Option("-C", "--C", help="The cost of slack (default 1). Repeat it for a structural-risk table."),
    ] = None,
    kernel: options.KernelName = None,
    gamma: Annotated[str, Option("--gamma", help="A number, scale or auto.")] = "scale",
    degree: Annotated[int, Option("--degree", help="The degree of the polynomial kernel.")] = 3,
    coef0: Annotated[float, Option("--coef0", help="The constant in the poly and sigmoid kernels.")] = 0.0,
    intercept: Annotated[str, Option("--intercept", help="free, none or penalized.")] = "free",
    label: options.Label = None,
    positive: options.Positive = None,
    missing: options.Missing = None,
    drop: options.Drop = None,
    encode: options.Encode = False,
    scale: options.Scale = None,
    subsample: Annotated[
        float | None,
        Option("--subsample", help="Train on a stratified sample: a fraction of the rows, or a row count."),
    ] = None,
    seed: Annotated[int, Option("--seed", help="The seed of generators, splits and samples.")] = 0,
    rows_path: Annotated[
        Path | None, Option("--rows", help="Write each row's role, margin and alpha to this CSV file.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Find the optimum, and what is unique about it."""
    from ... import Problem, analyze, load, structural_risk
    from ...model.formulations import get_loading_task, require_used_parameters
    from ..json_output import print_json, serialize_optimum

    parameters: dict[str, Any] = {
        name: value for name, value in (("nu", nu), ("epsilon", epsilon)) if value is not None
    }
    require_used_parameters([formulation], parameters)
    dataset = load(
        data, label=label, positive=positive, missing=missing, drop=drop, encode=encode, scale=scale,
        subsample=subsample, seed=seed, task=get_loading_task(formulation),
    )  # fmt: skip
    costs = costs or [1.0]
    kernel = kernel or ("precomputed" if dataset.precomputed else "linear")
    problem = Problem(
        dataset.X, dataset.y, loss, costs[0], kernel, gamma=gamma, degree=degree, coef0=coef0, intercept=intercept,
        formulation=formulation, **parameters,
    )  # fmt: skip
    risk_table = structural_risk(problem, costs) if len(costs) > 1 else None
    try:
        optimum = analyze(problem)
    except NotSeparable as error:
        if as_json:
            print_json({"separable": False, "alpha": error.alpha, "margin_bound": error.margin_bound})
        raise
    if rows_path:
        optimum.rows().to_csv(rows_path)
    if as_json:
        output = {"data": dataset.describe(), **problem.settings, **optimum.build_row(), **serialize_optimum(optimum)}
        if risk_table is not None:
            output["structural_risk"] = risk_table.to_dict("records")
        print_json(output)
        return
    print(dataset.describe())
    print(", ".join(f"{name} {value}" for name, value in problem.settings.items()), end="\n\n")
    for heading, text in _describe_optimum(optimum).items():
        print(f"{heading:<17}{text}")
    if risk_table is not None:
        print("\n" + risk_table.to_string(index=False, float_format="{:.6g}".format))


def _describe_optimum(optimum: Optimum) -> dict[str, str]:
    """Return the lines of the text output, by heading."""
    from ...certificate.certificate import get_support_mask
    from ...model.verdicts import Role

    min_support, max_support = optimum.support_range
    textbook_b = {name: "undefined" if isnan(b) else f"{b:.10g}" for name, b in optimum.b_textbook.items()}
    roles = Role.ESSENTIAL, Role.OPTIONAL, Role.UNDECIDED, Role.NEVER
    lines = {
        "objective": f"{optimum.objective:.15g}, proved to a gap of {optimum.certificate.gap:.1e}",
        "b": _format_interval(optimum.b_interval),
        "textbook b": (
            f"{textbook_b['mean_of_free']} (mean over free rows), {textbook_b['one_of_each_class']} (one of each class)"
        ),
        "alpha": {True: "unique", False: "not unique", None: "undecided"}[optimum.alpha_unique],
        "rows": ", ".join(f"{(optimum.roles == role.value).sum()} {role}" for role in roles),
        "support vectors": (
            str(max_support) if min_support == max_support else f"at least {min_support}, at most {max_support}"
        ),
    }
    if optimum.witnesses:
        mask_a, mask_b = map(get_support_mask, optimum.witnesses)
        lines["witnesses"] = (
            f"two certified optima with {mask_a.sum()} and {mask_b.sum()}; "
            f"they differ on {(mask_a != mask_b).sum()} rows"
        )
    if optimum.note:
        lines["note"] = optimum.note
    if optimum.epsilon_interval:
        lines["epsilon"] = _format_interval(optimum.epsilon_interval)
    if optimum.rho_interval:
        lines |= {"rho": _format_interval(optimum.rho_interval), "equivalent C": f"{optimum.equivalent_C:.10g}"}
    if isnan(optimum.margin):  # there are no two classes
        del lines["textbook b"]
        return lines | {
            "norm of w": f"{optimum.w_norm:.6g}",
            "training": f"{optimum.margin_violations} rows with a loss",
        }
    return lines | {
        "margin": f"{optimum.margin:.6g}, in a ball of radius {optimum.radius:.6g}",
        "VC bound": f"{optimum.vc_bound:.10g}",
        "training": f"{optimum.training_errors} errors, {optimum.margin_violations} margin violations",
    }


def _format_interval(interval: tuple[float, float]) -> str:
    low, high = interval
    return f"{low:.10g}" if low == high else f"any value from {low:.10g} to {high:.10g}"
