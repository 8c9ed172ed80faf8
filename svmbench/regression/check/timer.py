"""Times the runs of a suite on this machine, one at a time, each relative to the control."""

from collections.abc import Mapping
from functools import partial
from math import inf, isclose, nan
from statistics import median
from typing import Any

from ...errors import InvalidInput
from ...harness.isolation.measurement import CallSettings
from ...harness.isolation.solver_process import SolverProcess
from ...harness.plugins.inspection import PluginInfo, inspect_plugins
from ...harness.plugins.serialization import serialize_solver
from ...harness.suite.plan import Plan
from ...harness.suite.schema import Suite
from ...model.problem import Problem
from ...results.tables import Results
from ..timed_call import is_shortened_by_state
from .accuracy import (
    get_first_seconds,
    get_gaps,
    get_tolerance,
    group_calls,
    loosen_tolerance,
    misses_accuracy,
    select_tolerances,
)
from .baseline import GAP_FORMAT, Baseline, BaselineEntry, CaseKey, get_case_key, normalize_whitespace
from .comparison import IS_CONTROL_REASON, describe_gap_mismatch
from .relative_timing import MIN_CALL_COUNT, MIN_ROUND_COUNT, SAMPLE_SECONDS, measure_first_call, measure_relative_time
from .trajectories import find_crossings, get_sample_settings, get_timed_gap, group_trajectories, select_median_crossing

# Samples, each from a new process, that a baseline's time is the median of, and that must all show a slowdown.
SAMPLE_COUNT = 3
REPRODUCED_GAP_TOLERANCE = 0.01  # relative
IRREPRODUCIBLE_REASON = "its iterates differ from run to run; take all randomness from a `seed` parameter"


class RelativeTimer:
    """`results` is the harness's run of `suite`.

    `untimed_reasons` says why a case, or one sample of it, has no time.
    `lower_bound_keys` has the cases that miss the baseline's accuracy, and are timed at their best accuracy instead.
    """

    def __init__(self, suite: Suite, control: str, results: Results) -> None:
        self.suite, self.control = suite, control
        self.plan = Plan(suite)
        self.untimed_reasons: dict[CaseKey, str] = {}
        self.lower_bound_keys: set[CaseKey] = set()
        self._runs = {get_case_key(run): run for run in results.runs.itertuples()}
        self._calls = group_calls(results.steps)
        self._trajectories = group_trajectories(results.steps)
        self._stateful_labels = {label for (_, label), run in self._runs.items() if run.keeps_state}
        self._settings: dict[CaseKey, CallSettings] = {}
        self._harness_seconds: dict[CaseKey, float] = {}  # for the cases yet to be tested for state
        self._pending_iterates: dict[CaseKey, Any] = {}  # the rows of `results.steps` yet to be reproduced
        self._pending_gaps: dict[CaseKey, float] = {}  # the gap to match, for the tolerances yet to be loosened
        self._plugins: dict[str, PluginInfo] = {}

    def close(self) -> None:
        self.plan.close()

    def measure_baseline(self, new: Baseline) -> dict[CaseKey, float]:
        """Each case's median time, at its own accuracy."""
        keys = self._select_cases(new.entries, new)
        samples = [self._measure_sample(keys) for _ in range(SAMPLE_COUNT)]
        return {key: median(times[key] for times in samples if key in times) for key in set().union(*samples)}

    def measure_against(self, old: Baseline, new: Baseline) -> dict[CaseKey, float]:
        """Each case's minimum time at the accuracy in `old`. A case is sampled again while it exceeds `max_time`."""
        for key, entry in old.entries.items():
            if entry.has_proved_accuracy and not entry.has_time:
                self.untimed_reasons[key] = "the baseline has no time for this case; add it with --update"
        times: dict[CaseKey, float] = {}
        references = {key: entry for key, entry in old.entries.items() if entry.has_time}
        pending_keys = self._select_cases(references, new, allow_lower_bound=True)
        for _ in range(SAMPLE_COUNT):
            times |= {key: min(time, times.get(key, time)) for key, time in self._measure_sample(pending_keys).items()}
            pending_keys = {key for key in pending_keys if not times.get(key, nan) <= old.entries[key].max_time}
        return times

    def _select_cases(
        self, references: Mapping[CaseKey, BaselineEntry], new: Baseline, allow_lower_bound: bool = False
    ) -> set[CaseKey]:
        """The cases that can be timed at the accuracy of their entry in `references`."""
        for key in references.keys() & new.entries.keys():
            reference, entry = references[key], new.entries[key]
            if not (reference.has_proved_accuracy and entry.has_proved_accuracy):
                continue
            gap = float(format(reference.gap, GAP_FORMAT))  # as stored, so that --update and a check choose alike
            _, solver = key
            if solver == normalize_whitespace(self.control):
                self.untimed_reasons[key] = IS_CONTROL_REASON
            elif key in self._trajectories:
                self._select_iterate(key, reference, entry, gap, allow_lower_bound)
            else:
                self._select_tolerance(key, reference, entry, gap, allow_lower_bound)
        return set(self._settings)

    def _select_tolerance(
        self, key: CaseKey, reference: BaselineEntry, entry: BaselineEntry, gap: float, allow_lower_bound: bool
    ) -> None:
        gaps = get_gaps(self._calls[key])
        if reference.is_certified and entry.is_certified:
            tol = get_tolerance(self._runs[key])
        elif not reference.is_certified and (tolerances := select_tolerances(gaps, gap)):
            tol, self._pending_gaps[key] = tolerances[0], gap
        else:
            self.untimed_reasons[key] = describe_gap_mismatch(reference, entry)
            if not allow_lower_bound or reference.is_certified or not misses_accuracy(gaps, gap):
                return
            best_gap = min(gaps.values())
            tol, self._pending_gaps[key] = select_tolerances(gaps, best_gap)[0], best_gap
            self.lower_bound_keys.add(key)
        self._settings[key] = CallSettings(tol)
        self._harness_seconds[key] = get_first_seconds(self._calls[key], tol)

    def _select_iterate(
        self, key: CaseKey, reference: BaselineEntry, entry: BaselineEntry, gap: float, allow_lower_bound: bool
    ) -> None:
        timed_gap = get_timed_gap(gap, reference.is_certified, self.suite.target)
        crossings, is_reached = find_crossings(self._trajectories[key], timed_gap)
        if not is_reached:
            self.untimed_reasons[key] = describe_gap_mismatch(reference, entry)
            if not allow_lower_bound or reference.is_certified:
                return
            self.lower_bound_keys.add(key)
        crossing = select_median_crossing(crossings)
        self._settings[key] = get_sample_settings(crossing.sample)._replace(iteration_count=crossing.iteration_count)
        self._harness_seconds[key], self._pending_iterates[key] = crossing.seconds, crossing.sample

    def _measure_sample(self, keys: set[CaseKey]) -> dict[CaseKey, float]:
        times = {}
        for label in sorted({label for _, label in keys}):
            with SolverProcess(self.suite.threads, self.suite.memory) as worker:
                plugin = self._get_plugin(worker, label)
                for case in self.plan.iterate_cases():
                    if (key := (normalize_whitespace(case.id), label)) not in keys:
                        continue
                    worker.keeps_state = label in self._stateful_labels
                    if key in self._pending_gaps:
                        self._loosen_tolerance(key, worker, plugin, case.problem)
                    if key in self._pending_iterates:
                        self._reproduce_iterate(key, worker, plugin, case.problem)
                    if key in self._settings and (time := self._measure_case(key, worker, plugin, case.problem)):
                        times[key] = time
        return times

    def _measure_case(self, key: CaseKey, worker: SolverProcess, plugin: PluginInfo, problem: Problem) -> float | None:
        """The relative time, or None if a call failed. With state, each round has a process of its own."""
        settings, (_, label) = self._settings[key], key
        needs_new_processes = bool({label, normalize_whitespace(self.control)} & self._stateful_labels)
        measure = measure_first_call if needs_new_processes else measure_relative_time
        timeout, ratios = MIN_CALL_COUNT * self.suite.timeout + SAMPLE_SECONDS, []
        for _ in range(MIN_ROUND_COUNT if needs_new_processes else 1):
            if needs_new_processes:
                worker.restart_with_decoys(plugin.spec, problem, settings, self.suite.timeout)
            result = worker.call(measure, settings, self.control, timeout=timeout, spec=plugin.spec, problem=problem)
            if result.is_invalid_input:
                raise InvalidInput(result.message)
            if result.failure:
                self.untimed_reasons[key] = f"{result.failure}: {result.message}"
                return None
            ratios.append(float(result.value.ratio))
        first_seconds = self._harness_seconds.pop(key, None)
        if first_seconds and not (needs_new_processes or plugin.is_built_in):
            times = {"first_seconds": first_seconds, "repeat_seconds": result.value.solver_seconds}
            if is_shortened_by_state(worker, plugin.spec, problem, settings, **times, timeout=self.suite.timeout):
                self._stateful_labels.add(label)
                return self._measure_case(key, worker, plugin, problem)
        return median(ratios)

    def _loosen_tolerance(self, key: CaseKey, worker: SolverProcess, plugin: PluginInfo, problem: Problem) -> None:
        measure_gap = partial(self._measure_gap, worker, plugin, problem)
        gaps, gap = get_gaps(self._calls[key]), self._pending_gaps.pop(key)
        tol = loosen_tolerance(self._settings[key].tol, plugin.tolerances, gaps, gap, measure_gap)
        self._settings[key] = CallSettings(tol)

    def _reproduce_iterate(self, key: CaseKey, worker: SolverProcess, plugin: PluginInfo, problem: Problem) -> None:
        """Unless a trajectory can be reproduced, chance decides at which iterate it reaches an accuracy."""
        sample = self._pending_iterates.pop(key)
        gap = self._measure_gap(worker, plugin, problem, get_sample_settings(sample))
        absolute_tolerance = REPRODUCED_GAP_TOLERANCE * self.suite.target
        if gap < inf and not isclose(gap, sample.gap, rel_tol=REPRODUCED_GAP_TOLERANCE, abs_tol=absolute_tolerance):
            self.untimed_reasons[key] = IRREPRODUCIBLE_REASON
            del self._settings[key]

    def _measure_gap(
        self, worker: SolverProcess, plugin: PluginInfo, problem: Problem, settings: CallSettings | float
    ) -> float:
        """Infinite if the call fails, or if the timeout stops it before the iterate that `settings` requests."""
        # These imports load the compiler, which most checks never need in this process.
        from ...analysis.reference import compute_reference
        from ...analysis.verdicts.evaluation import evaluate_solution

        result = worker.solve(plugin.spec, problem, settings, self.suite.timeout)
        if result.solution is None or (plugin.is_generator and result.seconds >= self.suite.timeout):
            return inf
        return evaluate_solution(problem, result.solution, compute_reference(problem), self.suite.target).gap

    def _get_plugin(self, worker: SolverProcess, label: str) -> PluginInfo:
        if not self._plugins:
            solvers = (solver for grid in self.suite.problems for solver in grid.solvers or self.suite.solvers)
            for solver in dict.fromkeys(solvers):
                plugins = inspect_plugins(worker, solver, serialize_solver(solver), self.suite.timeout)
                self._plugins |= {normalize_whitespace(plugin.label): plugin for plugin in plugins}
        return self._plugins[label]
