"""The baseline file: one sorted, tab-separated line for each problem and solver."""

import re
from dataclasses import dataclass, field, replace
from math import inf, isnan, nan
from pathlib import Path
from typing import Any

from ...errors import InvalidInput
from ...model.verdicts import CERTIFIED_VERDICTS, VALID_VERDICTS, Verdict

FORMAT_VERSION = 1
GAP_FORMAT = ".1e"
DEFAULT_SLOWDOWN_THRESHOLD = 1.25  # about midway, as a ratio, between no change and a 1.5x slowdown
TIME_UPDATE_THRESHOLD = 0.05  # the relative change below which --update keeps the stored time

type CaseKey = tuple[str, str]  # problem, solver
_COLUMNS = ["problem", "solver", "verdict", "gap", "default_gap", "time", "threshold"]
# svmbench 0.1.0 wrote `subsample=250.0` where a problem id has `subsample=250`.
_FLOAT_ROW_COUNT_PATTERN = re.compile(r"(?<=[\[,])((?:split|subsample)=(?:[2-9]|\d\d+))\.0(?=[,\]])")


@dataclass(frozen=True)
class BaselineEntry:
    """The result of one solver on one problem. Gaps are floored at the applied target, below which they are noise.

    `time` is a multiple of the control's time: that of reaching the target if `is_certified`, else of reaching `gap`.
    """

    verdict: Verdict
    gap: float = nan
    default_gap: float = nan
    time: float = nan
    threshold: float = DEFAULT_SLOWDOWN_THRESHOLD
    message: str = ""

    @property
    def max_time(self) -> float:
        return self.time * self.threshold

    @property
    def has_time(self) -> bool:
        return self.time > 0

    @property
    def has_result(self) -> bool:
        """Whether the solver returned a solution or a claim of infeasibility, correct or not."""
        return self.verdict in VALID_VERDICTS or self.verdict == Verdict.WRONG

    @property
    def is_certified(self) -> bool:
        return self.verdict in CERTIFIED_VERDICTS

    @property
    def has_proved_accuracy(self) -> bool:
        """A time is meaningful only together with the accuracy that it achieved."""
        return self.is_certified or (self.verdict in VALID_VERDICTS and self.gap < inf)


@dataclass(frozen=True)
class Baseline:
    """`settings` has "target", and with times also "control", "threads" and "cpu". Its values are strings."""

    entries: dict[CaseKey, BaselineEntry]
    settings: dict[str, str] = field(default_factory=dict)

    @classmethod
    def from_runs(cls, runs: Any, target: float) -> Baseline:
        entries = {}
        for run in runs.itertuples():
            default_gap = inf if run.default_status in (Verdict.ERROR, Verdict.CRASH) else run.default_gap
            applied_target = get_applied_target(run.applied_target, target)
            entries[get_case_key(run)] = BaselineEntry(
                Verdict(run.verdict),
                gap=_floor_gap(run.gap, applied_target),
                default_gap=_floor_gap(default_gap, applied_target),
                message=str(run.message),
            )
        return cls(entries, {"target": f"{target:g}"})

    def with_times(self, times: dict[CaseKey, float], **settings: str) -> Baseline:
        entries = {key: replace(entry, time=times.get(key, entry.time)) for key, entry in self.entries.items()}
        return Baseline(entries, self.settings | settings)

    def inherit_from(self, old: Baseline) -> Baseline:
        """A copy with the thresholds of `old`, and its times where they barely changed, to keep the diff small."""
        entries = dict(self.entries)
        for key in entries.keys() & old.entries.keys():
            old_entry, new_entry = old.entries[key], entries[key]
            is_stable = abs(new_entry.time - old_entry.time) < TIME_UPDATE_THRESHOLD * old_entry.time
            time = old_entry.time if is_stable else new_entry.time
            entries[key] = replace(new_entry, time=time, threshold=old_entry.threshold)
        return Baseline(entries, self.settings)

    def write(self, path: Path) -> None:
        lines = [f"# svmbench baseline, format {FORMAT_VERSION}"]
        lines += [f"# {name}: {value}" for name, value in sorted(self.settings.items())]
        lines.append("\t".join(_COLUMNS))
        lines += [_format_entry(key, entry) for key, entry in sorted(self.entries.items())]
        path.parent.mkdir(parents=True, exist_ok=True)
        temporary_path = path.with_name(f"{path.name}.draft")
        temporary_path.write_text("\n".join([*lines, ""]), encoding="utf-8")
        temporary_path.replace(path)

    @classmethod
    def read(cls, path: Path) -> Baseline:
        if not path.is_file():
            raise InvalidInput(f"there is no baseline {path}; write one with --update")
        first_line, *lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines() or [""]
        if not (version := re.fullmatch(r"# svmbench baseline, format (\d+)\s*", first_line)):
            raise InvalidInput(f"{path} is not a svmbench baseline")
        if int(version[1]) > FORMAT_VERSION:
            raise InvalidInput(
                f"{path} has format {version[1]}, and this svmbench reads up to {FORMAT_VERSION}; upgrade it"
            )
        entries: dict[CaseKey, BaselineEntry] = {}
        settings = {}
        for line_number, line in enumerate(lines, 2):
            if setting := re.fullmatch(r"# (\w+): (.*)", line):
                settings[setting[1]] = setting[2].strip()
            elif _is_entry_line(line):
                try:
                    key, entry = _parse_entry(line)
                    if key in entries:
                        raise ValueError("this case is listed twice")
                except ValueError as error:
                    raise InvalidInput(f"{path}, line {line_number}: {error}") from None
                entries[key] = entry
        return cls(entries, settings)


def get_case_key(row: Any) -> CaseKey:
    """`row` is from `results.runs` or `results.steps`."""
    return normalize_whitespace(row.problem), normalize_whitespace(row.solver)


def get_applied_target(stored_target: float, target: float) -> float:
    """`stored_target` is `runs.applied_target`, or the gap of a certified entry. Either is NaN without a model."""
    return stored_target if stored_target > target else target


def normalize_whitespace(name: str) -> str:
    return " ".join(name.split())


def _floor_gap(gap: float, target: float) -> float:
    return gap if isnan(gap) else max(gap, target)


def _format_entry(key: CaseKey, entry: BaselineEntry) -> str:
    numbers = [
        _format_number(entry.gap, GAP_FORMAT),
        _format_number(entry.default_gap, GAP_FORMAT),
        _format_number(entry.time, ".3g"),
        _format_number(entry.threshold, "g"),
    ]
    return "\t".join([*key, entry.verdict, *numbers])


def _format_number(value: float, format_spec: str) -> str:
    return "-" if isnan(value) else format(value, format_spec)


def _is_entry_line(line: str) -> bool:
    is_comment = line.startswith("#") and "\t" not in line  # a problem's name can start with "#"
    return bool(line.strip()) and not is_comment and line.split() != _COLUMNS


def _parse_entry(line: str) -> tuple[CaseKey, BaselineEntry]:
    cells = [cell.strip() for cell in line.split("\t")]
    if len(cells) != len(_COLUMNS):
        raise ValueError(f"expected {len(_COLUMNS)} fields separated by tabs, got {len(cells)}")
    problem, solver, verdict, *numbers = cells
    problem = _FLOAT_ROW_COUNT_PATTERN.sub(r"\1", problem)
    gap, default_gap, time, threshold = (nan if cell == "-" else float(cell) for cell in numbers)
    if verdict not in Verdict:
        raise ValueError(f"{verdict!r} is not a verdict")
    if time <= 0 or not threshold >= 1:
        raise ValueError(f"time must be positive and threshold at least 1, got time={time:g}, threshold={threshold:g}")
    return (problem, solver), BaselineEntry(Verdict(verdict), gap, default_gap, time, threshold)
