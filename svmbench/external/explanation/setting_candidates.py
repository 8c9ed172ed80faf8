"""Values for the settings that a model file does not record, fitted to the model."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, product
from typing import Any

import numpy as np

from ...analysis.verdicts.cost_fitting import GroupedSolution, fit_group_costs, fit_stationary_weight, measure_error
from ...errors import InvalidInput
from ...model.formulations import FORMULATIONS
from ...model.problem import INTERCEPTS, LOSSES
from ..trained_model import TrainedModel
from .parameter_fitting import fit_parameters

type ModelReader = Callable[[dict[str, Any]], TrainedModel]  # reads the model again, with these settings added


@dataclass(frozen=True)
class Candidate:
    """The model as it reads under `settings`."""

    settings: dict[str, Any]
    trained: TrainedModel

    @cached_property
    def error(self) -> float:
        return max(measure_error(part.problem, part.solution) for part in self.trained.parts)

    @property
    def fitted_value_count(self) -> int:
        return len(self.settings.keys() & {"C", "nu", "epsilon"}) + len(self.settings.get("class_weight", ()))


def format_flags(settings: dict[str, Any]) -> str:
    """The options of `svmbench verify` that give `settings`."""
    flags = []
    for name, value in settings.items():
        if name == "class_weight":
            flags += [f"--weight {label}={weight:.7g}" for label, weight in value.items()]
        else:
            flag = "-C" if name == "C" else f"--{name}"
            flags.append(f"{flag} {value}" if isinstance(value, str) else f"{flag} {value:.7g}")
    return " ".join(flags)


def generate_candidates(
    trained: TrainedModel, reread_model: ModelReader, worst_index: int, with_weights: bool
) -> Iterator[Candidate]:
    """The simplest first: another loss or intercept, then other parameters, and then, `with_weights`, class weights.

    Equal class weights are another C, so a fitted C precedes them even if the user gave C.
    """
    with_weights = with_weights and "class_weight" in trained.assumed
    variants = [variant for settings in _list_variants(trained) for variant in _build_candidate(reread_model, settings)]
    yield from variants
    variants.insert(0, Candidate({}, trained))
    if trained.data.formulation != "c-svc":
        for variant in variants:
            for fitted in _generate_parameter_fits(variant.trained):
                yield from _build_candidate(reread_model, variant.settings | fitted)
        return
    if with_weights or "C" in trained.assumed:
        for variant in variants:
            if fitted := _fit_cost(variant.trained, worst_index):
                yield from _build_candidate(reread_model, variant.settings | fitted)
    if with_weights:
        # One weight beside the present C comes first: at a large C, many pairs of weights give the same model.
        if len(trained.data.labels) == 2:
            fits = [_fit_one_class_weight(trained, label_index) for label_index in (0, 1)]
            candidates = [candidate for fit in fits for candidate in _build_candidate(reread_model, fit)]
            yield from sorted(candidates, key=lambda candidate: candidate.error)
        for variant in variants:
            if fitted := _fit_class_weights(variant.trained):
                yield from _build_candidate(reread_model, variant.settings | fitted)
        if trained.tolerance.gradient:
            labels = trained.data.labels
            weights = {
                labels[part.positive]: fit_stationary_weight(part.problem, part.solution) for part in trained.parts
            }
            yield from _build_candidate(reread_model, {"class_weight": weights})


def _build_candidate(reread_model: ModelReader, settings: dict[str, Any]) -> Iterator[Candidate]:
    """Yields nothing if the model cannot be read under `settings`."""
    with suppress(InvalidInput):
        if settings:
            yield Candidate(settings, reread_model(settings))


def _list_variants(trained: TrainedModel) -> Iterator[dict[str, str]]:
    problem, solution = trained.parts[0].problem, trained.parts[0].solution
    losses = LOSSES if "loss" in trained.assumed else [problem.loss]
    intercepts = INTERCEPTS if "intercept" in trained.assumed else [problem.intercept]
    for loss, intercept in product(losses, intercepts):
        if intercept != "none" or solution.b == 0:
            settings = {"loss": loss, "intercept": intercept}
            yield {name: value for name, value in settings.items() if value != getattr(problem, name)}


def _generate_parameter_fits(trained: TrainedModel) -> Iterator[dict[str, float]]:
    """Fits of the assumed parameters, one at a time and then together. Without α a fit takes many solves."""
    names = [name for name in FORMULATIONS[trained.data.formulation].parameters if name in trained.assumed]
    min_count = len(names) if trained.parts[0].solution.alpha is None else 1
    for count in range(max(min_count, 1), len(names) + 1):
        for subset in combinations(names, count):
            if fitted := fit_parameters(trained.parts, subset):
                yield fitted | ({"C": fitted["C"] / trained.cost_factor} if "C" in fitted else {})


def _fit_cost(trained: TrainedModel, worst_index: int) -> dict[str, Any]:
    worst = trained.parts[worst_index]
    if worst.problem.loss == "hard":
        return {}
    # A part's multipliers may only give a minimum for C. Without them the search takes many solves for each part.
    parts = [worst] if worst.solution.alpha is None else trained.parts
    grouped = [GroupedSolution(part.problem, part.solution, np.zeros(part.problem.n, np.intp)) for part in parts]
    cost = float(fit_group_costs(grouped, 1)[0])
    return {} if cost == worst.problem.C else {"C": cost / trained.cost_factor}


def _fit_one_class_weight(trained: TrainedModel, label_index: int) -> dict[str, Any]:
    (part,) = trained.parts
    if part.problem.loss == "hard":
        return {}
    grouped = GroupedSolution(part.problem, part.solution, np.where(trained.data.class_indices == label_index, 0, 1))
    weight = float(fit_group_costs([grouped], 1)[0] / part.problem.C)
    return {} if weight == 1 else {"class_weight": {trained.data.labels[label_index]: weight}}


def _fit_class_weights(trained: TrainedModel) -> dict[str, Any]:
    first, labels = trained.parts[0], trained.data.labels
    if first.problem.loss == "hard":
        return {}
    rest_group = len(labels)  # one more group, since the rest has no class weight
    grouped = []
    for part in trained.parts:
        groups = np.where(part.problem.y > 0, part.positive, rest_group if part.negative is None else part.negative)
        grouped.append(GroupedSolution(part.problem, part.solution, groups))
    if "C" not in trained.assumed:
        costs, C = fit_group_costs(grouped, rest_group).tolist(), first.problem.C
    elif first.negative is None:
        *costs, C = fit_group_costs(grouped, rest_group + 1).tolist()
    else:
        # Of the settings that give these costs, take the one with the fewest weights other than 1.
        costs = fit_group_costs(grouped, rest_group).tolist()
        C = max(sorted(costs), key=lambda cost: (costs.count(cost), cost == first.problem.C))
    weights = {label: cost / C for label, cost in zip(labels, costs, strict=True) if cost != C}
    if not weights:
        return {}
    return ({} if first.problem.C == C else {"C": C / trained.cost_factor}) | {"class_weight": weights}
