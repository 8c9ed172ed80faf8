"""Metamorphic relations: changes with a known effect on the optimum, so that one reference serves both problems."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ..analysis.reference import compute_reference
from ..model.formulations import DEFAULT_FORMULATION
from ..model.formulations.formulation import Task
from ..model.problem import Problem
from .case import ConformanceCase
from .sample_data import ProblemVariant, SampleData


class _Relation(NamedTuple):
    """The optimum of `problem` is `optimum_factor` times that of `base_problem`. An invalid problem is None."""

    name: str
    problem: Problem | None
    base_problem: Problem | None
    optimum_factor: float = 1


def generate_metamorphic_cases(
    sample: SampleData, variant: ProblemVariant, rng: Generator
) -> Iterator[ConformanceCase]:
    if (base_problem := sample.build_problem(variant)) is None:
        return
    relations = [
        _Relation(name, changed.build_problem(variant), base_problem, optimum_factor)
        for name, changed, optimum_factor in _transform_sample(sample, variant, rng)
    ]
    for relation in [*relations, *_generate_restatements(sample, variant, base_problem)]:
        if relation.problem and relation.base_problem:
            yield ConformanceCase(
                f"relation/{relation.name}/{variant}",
                relation.problem,
                base_problem=relation.base_problem,
                optimum_factor=relation.optimum_factor,
            )
    for name, problem, optimum in _convert_other_formulation(base_problem):
        yield ConformanceCase(f"relation/{name}/{variant}", problem, optimum)


def _transform_sample(
    sample: SampleData, variant: ProblemVariant, rng: Generator
) -> Iterator[tuple[str, SampleData, float]]:
    """The name of each symmetry, the transformed sample, and the factor by which the optimum changes."""
    (n, d), task, has_C = sample.X.shape, variant.definition.task, "C" in variant.definition.parameters
    is_linear = variant.kernel in ("linear", "precomputed")
    yield "permuted-rows", sample.take_rows(rng.permutation(n)), 1
    if task == Task.CLASSIFICATION:
        yield "flipped-labels", replace(sample, y=-sample.y), 1
    yield "rotated", replace(sample, X=sample.X @ np.linalg.qr(rng.normal(size=(d, d))).Q), 1
    if variant.kernel == "rbf" or (is_linear and variant.intercept == "free" and task != Task.OUTLIER_DETECTION):
        yield "translated", replace(sample, X=sample.X + np.arange(d) - 2), 1
    if is_linear and not has_C:
        yield "rescaled", replace(sample, X=sample.X * 4), 16
    elif is_linear and variant.intercept != "penalized":
        yield "rescaled-with-C", replace(sample, X=sample.X * 4, C=sample.C / 16), 1 / 16
    if variant.formulation != DEFAULT_FORMULATION:
        yield "scaled-weights", replace(sample, weights=sample.weights * 2, C=sample.C / 2), 1 if has_C else 4
    if task == Task.REGRESSION:
        yield "negated-targets", replace(sample, targets=-sample.targets), 1
        C = sample.C * 4 if variant.loss == "l1" else sample.C
        yield "scaled-targets", replace(sample, targets=sample.targets * 4, epsilon=sample.epsilon * 4, C=C), 16
        if variant.intercept == "free":
            yield "shifted-targets", replace(sample, targets=sample.targets + 25), 1


def _generate_restatements(sample: SampleData, variant: ProblemVariant, base_problem: Problem) -> Iterator[_Relation]:
    """The same optimum from other rows, weights or kernel."""
    reference, n = compute_reference(base_problem), base_problem.n
    if reference.margins is None:
        return
    excess = reference.margins.excess.reshape(-1, n).min(axis=0)
    if excess.max() > 0.01:  # outside the margin, so a support vector in no solution
        reduced = sample.take_rows(np.arange(n) != excess.argmax()).build_problem(variant)
        if reduced and "nu" in reduced.settings:
            reduced = reduced.replace(nu=base_problem.nu * n / (n - 1))  # the same Σα
        yield _Relation("never-row-deleted", reduced, base_problem)
    if variant.loss != "hard":
        duplicated = sample.take_rows(np.append(np.arange(n), excess.argmin())).build_problem(variant)
        weights = np.where(np.arange(n) == excess.argmin(), 2 * sample.weights, sample.weights)
        weighted = replace(sample, weights=weights).build_problem(variant)
        yield _Relation("duplicate-for-weight-2", duplicated, weighted)
        yield _Relation("weight-2-for-duplicate", weighted, duplicated)
    if variant.kernel != "precomputed":
        yield _Relation("precomputed", base_problem.replace(X=base_problem.gram(), kernel="precomputed"), base_problem)
    if variant.loss == "l2" and "hard" in variant.definition.losses:
        gram_with_ridge = base_problem.gram() + np.diag(base_problem.ridge)
        yield _Relation(
            "hard-margin-on-K+I/C",
            base_problem.replace(X=gram_with_ridge, kernel="precomputed", loss="hard"),
            base_problem,
        )


def _convert_other_formulation(problem: Problem) -> Iterator[tuple[str, Problem, float]]:
    """A name, `problem` with the nu or epsilon at which it has the model of another formulation, and its optimum."""
    other_formulations = {"nu-svc": "c-svc", "nu-svr": "epsilon-svr", "epsilon-svr": "nu-svr"}
    if problem.formulation not in other_formulations or (problem.loss, problem.intercept) != ("l1", "free"):
        return
    other = problem.replace(formulation=other_formulations[problem.formulation])
    reference = compute_reference(other)
    assert reference.certificate is not None and reference.solution.alpha is not None
    alpha_sum = float(reference.solution.alpha.sum())
    nu = alpha_sum / problem.C / float(problem.weights.sum())
    if problem.formulation == "nu-svc":  # D = Σα − ½‖w‖², and nu-SVC has w / C
        yield "nu-for-C", problem.replace(nu=nu), (reference.objective - alpha_sum) / problem.C**2
    elif problem.formulation == "nu-svr":
        yield "nu-for-epsilon", problem.replace(nu=nu), reference.objective + problem.epsilon * alpha_sum
    else:
        epsilon = abs(reference.certificate.rho)
        yield "epsilon-for-nu", problem.replace(epsilon=epsilon), reference.objective - epsilon * other.form.tau
