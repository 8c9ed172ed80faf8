"""`svmbench verify`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from ...errors import InvalidInput
from ...model.verdicts import DEFAULT_TARGET, Verdict
from .. import options


def verify_model(
    data: Annotated[str, Argument(metavar="DATA", help="The training data: a name or a file.")],
    model: Annotated[
        Path, Argument(metavar="MODEL", help="A LIBSVM, LIBLINEAR, SVMlight or OpenCV model; or w or alpha, and b.")
    ],
    C: Annotated[float | None, Option("-C", "--C", help="The C that the trainer was given; 1 by default.")] = None,
    nu: Annotated[float | None, Option(help="The nu that the trainer was given (its -n); 0.5 by default.")] = None,
    epsilon: Annotated[
        float | None, Option(help="The epsilon that the trainer was given (its -p); 0.1 by default.")
    ] = None,
    weight: Annotated[
        list[str] | None, Option(metavar="LABEL=WEIGHT", help="A class weight that it was given. Repeatable.")
    ] = None,
    formulation: Annotated[str | None, Option(help=f"For a plain or SVMlight file: {options.FORMULATION_HELP}")] = None,
    loss: Annotated[str | None, Option(help="For a plain file: hard, l1 (default) or l2.")] = None,
    kernel: options.KernelName = None,
    gamma: Annotated[str | None, Option(help="For a plain file: a number, scale (default) or auto.")] = None,
    degree: Annotated[int | None, Option(help="For a plain file: the degree of the polynomial kernel.")] = None,
    coef0: Annotated[float | None, Option(help="For a plain file: the constant in poly and sigmoid.")] = None,
    intercept: Annotated[
        str | None, Option(help="For a plain file: free (default), none or penalized. For LIBLINEAR's -R: free.")
    ] = None,
    tol: Annotated[float | None, Option(help="The tolerance that the trainer was given (its -e).")] = None,
    label: options.Label = None,
    positive: options.Positive = None,
    missing: options.Missing = None,
    drop: options.Drop = None,
    encode: options.Encode = False,
    scale: options.Scale = None,
    target: Annotated[float | None, Option(metavar="GAP", help="Exit 1 unless proved within this gap.")] = None,
    as_json: options.Json = False,
) -> None:
    """Verify a model that was trained elsewhere. Exits 1 if it is wrong, and 2 if a setting is missing."""
    from ...data.loading import load
    from ...external.model_loading import read_formulation
    from ...external.verification import verify
    from ...model.formulations import get_loading_task
    from ..json_output import print_json

    task = get_loading_task(read_formulation(model, formulation))
    dataset = load(
        data, task=task, label=label, positive=positive, missing=missing, drop=drop, encode=encode, scale=scale
    )
    print(dataset.describe(), file=sys.stderr if as_json else sys.stdout)
    verification = verify(
        model,
        dataset.X,
        dataset.y,
        target=DEFAULT_TARGET if target is None else target,
        formulation=formulation,
        C=C,
        nu=nu,
        epsilon=epsilon,
        class_weight=dict(map(_parse_class_weight, weight)) if weight else None,
        loss=loss,
        kernel=kernel or ("precomputed" if dataset.precomputed else None),
        gamma=gamma,
        degree=degree,
        coef0=coef0,
        intercept=intercept,
        tol=tol,
        serials=dataset.features if dataset.precomputed else None,
    )
    if as_json:
        print_json(verification)
    else:
        print(verification)
    has_failed = verification.verdict == Verdict.WRONG or (
        target is not None and verification.verdict != Verdict.OPTIMAL
    )
    raise Exit(1 if has_failed else 0)


def _parse_class_weight(text: str) -> tuple[str, float]:
    label, _, weight = text.rpartition("=")
    try:
        return label, float(weight)
    except ValueError:
        raise InvalidInput(f"--weight takes LABEL=WEIGHT, as in --weight 1=5, not {text!r}") from None
