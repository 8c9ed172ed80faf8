"""The options that several commands share, and the suite options of `run` and `check`."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

from typer import Argument, Option

FORMULATION_HELP = "c-svc (default), epsilon-svr, nu-svr, nu-svc or one-class."
NU_HELP = "For nu-svr, nu-svc and one-class; 0.5 by default."
EPSILON_HELP = "The half-width of epsilon-svr's tube; 0.1 by default."

KernelName = Annotated[str | None, Option("--kernel", help="linear (default), rbf, poly, sigmoid or precomputed.")]
Label = Annotated[str | None, Option("--label", help="A table's label column: its name, or its index from 0.")]
Positive = Annotated[str | None, Option("--positive", help="The class to set against the rest.")]
Missing = Annotated[str | None, Option("--missing", help="How to handle missing values: drop (their rows) or mean.")]
Drop = Annotated[list[str] | None, Option("--drop", help="A column to exclude, such as an id. Repeatable.")]
Encode = Annotated[bool, Option("--encode", help="One-hot encode the text features.")]
Scale = Annotated[
    str | None,
    Option("--scale", help="Scale features: minmax, unit, maxabs, standard, sample-standard, or an svm-scale file."),
]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
Scheduler = Annotated[
    str | None, Option("--scheduler", metavar="ADDRESS", help="Run on the workers of this Dask scheduler.")
]
IncludeData = Annotated[
    bool, Option("--include-data", help="Copy your own data into the results, and plot it if it has two features.")
]
SuiteName = Annotated[
    str | None, Argument(metavar="[SUITE]", help="A built-in suite or a TOML file; quick, unless --data is passed.")
]


def collect_suite_options(
    data: Annotated[
        list[str] | None, Option("--data", help="A data set's name, a generator[with=options] or a file. Repeatable.")
    ] = None,
    solvers: Annotated[
        list[str] | None, Option("--solver", help="A name[with=options], plugin file or module:Class. Repeatable.")
    ] = None,
    formulations: Annotated[list[str] | None, Option("--formulation", help=f"{FORMULATION_HELP} Repeatable.")] = None,
    nus: Annotated[list[float] | None, Option("--nu", help=f"{NU_HELP} Repeatable.")] = None,
    epsilons: Annotated[list[float] | None, Option("--epsilon", help=f"{EPSILON_HELP} Repeatable.")] = None,
    losses: Annotated[list[str] | None, Option("--loss", help="hard, l1 or l2. Repeatable.")] = None,
    costs: Annotated[list[float] | None, Option("-C", "--C", help="The cost of slack. Repeatable.")] = None,
    kernels: Annotated[
        list[str] | None, Option("--kernel", help="linear, rbf, poly, sigmoid or precomputed. Repeatable.")
    ] = None,
    gammas: Annotated[list[str] | None, Option("--gamma", help="A number, scale or auto. Repeatable.")] = None,
    degrees: Annotated[
        list[int] | None, Option("--degree", help="The degree of the polynomial kernel. Repeatable.")
    ] = None,
    coef0s: Annotated[
        list[float] | None, Option("--coef0", help="The constant in poly and sigmoid. Repeatable.")
    ] = None,
    intercepts: Annotated[list[str] | None, Option("--intercept", help="free, none or penalized. Repeatable.")] = None,
    label: Label = None,
    positive: Positive = None,
    missing: Missing = None,
    drop: Drop = None,
    encode: Encode = False,
    scale: Scale = None,
    test: Annotated[str | None, Option("--test", help="The name or file of a test set.")] = None,
    split: Annotated[
        float | None, Option("--split", help="Hold out a stratified test set: a fraction of the rows, or a row count.")
    ] = None,
    subsamples: Annotated[
        list[float] | None, Option("--subsample", help="Train on a fraction of the rows, or a row count. Repeatable.")
    ] = None,
    seeds: Annotated[
        list[int] | None, Option("--seed", help="For generators, splits and subsamples. Repeatable.")
    ] = None,
    multiclass: Annotated[
        str | None, Option("--multiclass", help="The multiclass strategy: ovo (default) or ovr.")
    ] = None,
    target: Annotated[
        float | None, Option("--target", metavar="GAP", help="The certified gap to reach; 1e-6 by default.")
    ] = None,
    repeat: Annotated[
        int | None, Option("--repeat", metavar="N", help="Timed calls for each run; by default, more for fast runs.")
    ] = None,
    timeout: Annotated[
        float | None, Option("--timeout", metavar="SECONDS", help="The limit on one solver call; 60 by default.")
    ] = None,
    memory: Annotated[
        float | None, Option("--memory", metavar="GB", help="The limit on one solver; by default 80% of free memory.")
    ] = None,
    jobs: Annotated[
        int | None, Option("--jobs", metavar="N", help="Problems to run at once; 1 by default, for the best timings.")
    ] = None,
    threads: Annotated[
        int | None, Option("--threads", metavar="N", help="Threads for each solver; 1 by default.")
    ] = None,
    scheduler: Scheduler = None,
) -> dict[str, Any]:
    """Return the options that the user passed, as keyword arguments of `run` and `run_check`.

    The signature declares the flags. Every key except `scheduler` overrides the suite key of that name.
    """
    options = {
        "data": data,
        "solvers": solvers,
        "formulation": formulations,
        "nu": nus,
        "epsilon": epsilons,
        "loss": losses,
        "C": costs,
        "kernel": kernels,
        "gamma": gammas,
        "degree": degrees,
        "coef0": coef0s,
        "intercept": intercepts,
        "label": label,
        "positive": positive,
        "missing": missing,
        "drop": drop,
        "encode": True if encode else None,  # the flag has no negative form, so False means omitted
        "scale": scale,
        "test": test,
        "split": split,
        "subsample": subsamples,
        "seed": seeds,
        "multiclass": multiclass,
        "target": target,
        "repeat": repeat,
        "timeout": timeout,
        "memory": memory,
        "jobs": jobs,
        "threads": threads,
        "scheduler": scheduler,
    }
    return {key: value for key, value in options.items() if value is not None}


def add_suite_options(command: Callable[..., None]) -> Callable[..., None]:
    """Decorate a command so that its parameter `suite_options` receives the result of `collect_suite_options`.

    Typer reads flags from a function's signature and has no option groups, so the wrapper's signature lists the
    parameters of `collect_suite_options` at the position of `suite_options`.
    """
    suite_parameters = inspect.signature(collect_suite_options).parameters

    @wraps(command)
    def invoke_command(**arguments: Any) -> None:
        suite_arguments = {name: arguments.pop(name) for name in suite_parameters}
        command(suite_options=collect_suite_options(**suite_arguments), **arguments)

    parameters: list[inspect.Parameter] = []
    for parameter in inspect.signature(command).parameters.values():
        if parameter.name == "suite_options":
            parameters.extend(suite_parameters.values())
        else:
            parameters.append(parameter)
    signature = inspect.Signature([parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters])
    invoke_command.__signature__ = signature  # type: ignore[attr-defined]
    return invoke_command
