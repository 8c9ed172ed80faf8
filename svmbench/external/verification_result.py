"""The result of `verify`, and how it is printed."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from math import floor, fsum, hypot, inf, log10, nan, nextafter
from typing import Any

import numpy as np

from ..analysis.reference import MAX_CONVERGED_GAP
from ..analysis.verdicts.rounding import round_up_error
from ..certificate.certificate import Certificate
from ..certificate.gap import compute_relative_gap
from ..model.verdicts import Verdict, get_severity
from .optimum_bounds import ERROR_TO_GAP_RATIO

MAX_LISTED_PARTS = 10
WORST_PART_COUNT = 3
PRINTED_RESOLUTION = 1e-10  # of an objective, relative


@dataclass(frozen=True, repr=False)
class Verification(Certificate):
    """A Certificate whose lower bound is the reference's, so that `gap` is the model's own distance from the optimum.

    With many classes the objective is the sum over `parts`, and the verdict is the worst of theirs.
    """

    verdict: Verdict = Verdict.UNDECIDED
    message: str = ""
    optimum: float = nan
    excess: float = nan  # (the model's objective − optimum) / |optimum|
    n_rows: int = 0
    n_changed: int | None = None  # the rows that the optimum classifies differently; None for regression
    settings: Mapping[str, Any] = field(default_factory=dict)  # of the problem that the model was evaluated on
    parts: Mapping[str, Verification] = field(default_factory=dict)
    free_intercept_ratio: float = nan  # if b is penalised: objective / optimum on the problem in which it is not
    notes: tuple[str, ...] = ()
    max_change: float = nan  # for regression: the largest change that the optimum makes to a row's prediction
    optimum_gap: float = nan  # the proved relative gap of the solution that stands for the optimum
    free_intercept_optimum: float = nan  # the divisor of `free_intercept_ratio`

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]}, verdict={self.verdict!r}, n_changed={self.n_changed})"

    def __str__(self) -> str:
        settings = (
            f"{name} {value if isinstance(value, str) else f'{value:.6g}'}" for name, value in self.settings.items()
        )
        rows = [("problem", ", ".join(settings)), ("verdict", ": ".join(filter(None, [self.verdict, self.message])))]
        if self.excess < inf:
            rows.append(("objective", self._format_objective()))
            rows.append(("proved", f"gap ≤ {self.gap:.2g}, ‖w − w*‖ ≤ {self.w_error:.2g}"))
        subject = f"a solution within {round_up_error(self.optimum_gap):.0e} of the optimum"
        subject = subject if self.optimum_gap > MAX_CONVERGED_GAP else "the optimum"
        if self.n_changed is not None:
            rows.append(("predictions", f"{subject} would change {self.n_changed} of {self.n_rows}"))
        if self.max_change < inf:
            rows.append(("predictions", f"{subject} would change them by {self.max_change:.3g} at most"))
        if self.free_intercept_ratio < inf:
            ratio = f"{self.free_intercept_ratio:.4g} times the optimum"
            rows.append(("intercept", f"penalised; with a free intercept, this model's objective is {ratio}"))
        rows += [("note", note) for note in self.notes]
        rows += self._list_part_rows()
        width = max(len(name) for name, _ in rows)
        return "\n".join(f"{name:{width}}  {text}" for name, text in rows)

    def _format_objective(self) -> str:
        """`optimum` is a dual objective, so `excess` is too large by up to `optimum_gap`."""
        distance = f"{self.excess:.2%}" if 1e-3 <= self.excess < 100 else f"{self.excess:.1e} (relative)"
        if self.optimum_gap > max(PRINTED_RESOLUTION, self.excess / ERROR_TO_GAP_RATIO):
            distance = f"at most {distance}"
        digit_count = floor(-log10(min(max(self.optimum_gap, PRINTED_RESOLUTION), 0.1)))
        optimum = float(f"{self.optimum:.{digit_count}g}")
        return f"{self.primal:.10g}, which is {distance} above the optimum {optimum:.10g}"

    def _list_part_rows(self) -> list[tuple[str, str]]:
        """Every part or, if there are many, their counts and the worst few."""
        parts, rows = list(self.parts.items()), []
        if len(parts) > MAX_LISTED_PARTS:
            parts.sort(key=lambda item: (get_severity(item[1].verdict), item[1].gap), reverse=True)
            counts = Counter(part.verdict for _, part in parts)
            summary = ", ".join(f"{count} {verdict}" for verdict, count in counts.items())
            rows, parts = [(f"{len(parts)} parts", f"{summary}; the worst:")], parts[:WORST_PART_COUNT]
        return rows + [(name, f"{part.verdict}, gap {part.gap:.2g}") for name, part in parts]


def sum_verifications(parts: dict[str, Verification], worst_name: str) -> Verification:
    """The parts share no variable, so their objectives add, and their w stack into one vector."""
    whole: dict[str, Any] = {}
    for combine, names in (
        (fsum, "lower upper primal dual primal_floor dual_ceiling rounding optimum free_intercept_optimum"),
        (sum, "n_zero n_free n_bounded"),
        (max, "scaling scaling_floor repair w_residual kkt_violation equality_residual box_violation zero_scale"),
        (lambda values: hypot(*values), "w_error w_norm"),
    ):
        whole |= {name: combine([getattr(part, name) for part in parts.values()]) for name in names.split()}
    for name in ("lower", "primal_floor"):
        whole[name] = nextafter(whole[name], -inf if whole[name] < 0 else 0)
    for name in ("upper", "dual_ceiling", "w_error"):
        whole[name] = nextafter(whole[name], inf)
    gap = compute_relative_gap(whole["lower"], whole["upper"])
    excess = max((whole["primal"] - whole["optimum"]) / abs(whole["optimum"]), 0.0) if whole["optimum"] else nan
    if whole["zero_scale"]:  # the parts' errors have no common scale
        gap, excess = (max(getattr(part, name) for part in parts.values()) for name in ("gap", "excess"))
    worst = parts[worst_name]
    free_objective = fsum(part.free_intercept_ratio * part.free_intercept_optimum for part in parts.values())
    return Verification(
        **whole,
        gap=gap,
        defect=worst.defect,
        verdict=worst.verdict,
        message=worst.message and f"{worst_name}: {worst.message}",
        excess=excess,
        max_change=float(np.max([part.max_change for part in parts.values()])),  # NaN if any part's is
        optimum_gap=max(part.optimum_gap for part in parts.values()),
        free_intercept_ratio=free_objective / whole["free_intercept_optimum"],
        settings=worst.settings,
        parts=parts,
    )
