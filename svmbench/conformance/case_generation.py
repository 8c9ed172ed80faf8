"""The cases for a solver, within its declarations: a fixed list, and an infinite seeded random sequence."""

import json
from collections.abc import Iterator
from dataclasses import replace
from itertools import count, product
from pathlib import Path

import numpy as np

from ..kernels.functions import KERNELS
from ..model.formulations import DEFAULT_FORMULATION, FORMULATIONS
from ..model.problem import INTERCEPTS, Problem
from ..model.solver import Solver
from .case import ConformanceCase
from .input_transforms import EXTREME_TRANSFORM_NAMES, get_transforms
from .metamorphic import generate_metamorphic_cases
from .sample_data import ProblemVariant, make_sample

KNOWN_OPTIMA_DIRECTORY = Path(__file__).with_name("known_optima")
RANDOM_TOLERANCE_FACTOR = 100.0  # among hundreds of random cases, even a correct solver has an outlier
# The inputs on which a formulation is most likely to interact with a loss, a kernel or an intercept.
CORE_TRANSFORM_NAMES = {"row-weights", "conflicting-rows", "sparse", "negative-targets", "epsilon=0", "small-nu"}


def build_fixed_cases(solver: Solver) -> list[ConformanceCase]:
    """The simplest cases come first, and those that may time out come last.

    Every variant gets the plain sample. The main variants, which are within one setting of their formulation's first,
    get the core transforms. All other cases are for the main variants of the solver's first formulation, and for the
    first variant of each other formulation, since formulations share most of a solver's code.
    """
    groups = _group_variants(solver)
    main_variants = [variant for group in groups for variant in group if variant.count_differences(group[0]) <= 1]
    first_variants = [group[0] for group in groups]
    full_variants = [variant for variant in main_variants if variant in groups[0] or variant in first_variants]
    names = dict.fromkeys(name for variant in main_variants for name in get_transforms(variant) if name != "plain")

    def generate_transformed_cases(is_extreme: bool) -> Iterator[ConformanceCase]:
        for name in names:
            if (name in EXTREME_TRANSFORM_NAMES) == is_extreme:
                yield from _generate_input_cases(name, main_variants if name in CORE_TRANSFORM_NAMES else full_variants)

    cases = [case for group in groups for case in _generate_input_cases("plain", group)]
    cases += [*_load_known_cases(solver), *generate_transformed_cases(is_extreme=False)]
    for variant in full_variants:
        rng = np.random.default_rng(1)
        cases += generate_metamorphic_cases(make_sample(rng, variant), variant, rng)
    cases += [*_generate_large_cases(full_variants), *generate_transformed_cases(is_extreme=True)]
    return list(
        _add_default_tolerance_cases([case for case in cases if not solver.get_unsupported_reason(case.problem)])
    )


def generate_random_cases(solver: Solver, seed: int) -> Iterator[ConformanceCase]:
    """Small samples of each formulation in turn, with up to two transforms. `seed` and its index determine each."""
    groups = _group_variants(solver)
    for case_index in count() if groups else ():
        rng, variants = np.random.default_rng([seed, case_index]), groups[case_index % len(groups)]
        variant = variants[rng.integers(len(variants))]
        transforms = [
            transform for name, transform in get_transforms(variant).items() if name not in EXTREME_TRANSFORM_NAMES
        ]
        n, d = int(rng.integers(4, 31)), int(rng.integers(1, 6))
        sample = make_sample(rng, variant, n, d, separable=variant.loss == "hard" or rng.random() < 0.3)
        sample = replace(sample, C=float(f"{10 ** rng.uniform(-2, 2):.1g}"))
        if variant.formulation != DEFAULT_FORMULATION:
            sample = replace(sample, nu=round(rng.uniform(0.1, 0.9), 2), epsilon=round(rng.uniform(0, 0.7), 2))
        for transform_index in rng.choice(len(transforms), size=rng.integers(3), replace=False):
            if len(set(sample.y)) == 2:
                sample = transforms[transform_index](sample, rng)
        problem = sample.build_problem(variant)
        if problem and not solver.get_unsupported_reason(problem):
            name = f"random/{seed}-{case_index}/{variant}"
            yield ConformanceCase(name, problem, tolerance_factor=RANDOM_TOLERANCE_FACTOR)


def _group_variants(solver: Solver) -> list[list[ProblemVariant]]:
    """The variants of each formulation for which `solver` declares any."""
    groups = (
        [
            ProblemVariant(loss, kernel, intercept, name)
            for loss, kernel, intercept in product(("l1", "l2", "hard"), KERNELS, INTERCEPTS)
            if loss in solver.losses and kernel in solver.kernels and intercept in solver.intercepts
            if loss in formulation.losses and intercept in formulation.intercepts
        ]
        for name, formulation in FORMULATIONS.items()
        if name in solver.formulations
    )
    return [group for group in groups if group]


def _add_default_tolerance_cases(cases: list[ConformanceCase]) -> Iterator[ConformanceCase]:
    """`cases`, with the first of each formulation repeated for tol=None."""
    seen_formulations = set()
    for case in cases:
        yield case
        if (formulation := case.problem.formulation) not in seen_formulations:
            seen_formulations.add(formulation)
            suffix = "" if formulation == DEFAULT_FORMULATION else f"/{formulation}"
            yield replace(case, name=f"default-tolerance{suffix}", checks_default_tolerance=True)


def _generate_input_cases(transform_name: str, variants: list[ProblemVariant]) -> Iterator[ConformanceCase]:
    for variant in variants:
        if transform := get_transforms(variant).get(transform_name):
            rng = np.random.default_rng(0)
            if problem := transform(make_sample(rng, variant), rng).build_problem(variant):
                yield ConformanceCase(f"input/{transform_name}/{variant}", problem)


def _generate_large_cases(variants: list[ProblemVariant]) -> Iterator[ConformanceCase]:
    """These have more rows than a typical block, working set or cache."""
    for variant in variants:
        sample = make_sample(np.random.default_rng(2), variant, n=150, d=6)
        if problem := replace(sample, C=0.3).build_problem(variant):
            yield ConformanceCase(f"input/150-rows/{variant}", problem)


def _load_known_cases(solver: Solver) -> Iterator[ConformanceCase]:
    """Optima that were computed in 150-digit arithmetic, or planted exactly. A null optimum means infeasible."""
    for entry in json.loads((KNOWN_OPTIMA_DIRECTORY / "optima.json").read_text()):
        if entry["problem"].get("formulation", DEFAULT_FORMULATION) in solver.formulations:
            table = np.loadtxt(KNOWN_OPTIMA_DIRECTORY / entry["file"], delimiter=",", skiprows=1)
            problem = Problem(table[:, :-1], table[:, -1], **entry["problem"])
            variant = ProblemVariant(problem.loss, problem.kernel, problem.intercept, problem.formulation)
            optimum = np.inf if entry["optimum"] is None else entry["optimum"]
            yield ConformanceCase(f"{entry['name']}/{variant}", problem, optimum)
