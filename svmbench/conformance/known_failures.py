"""The known-failures file: for each solver, the cases whose failure is accepted.

    [solver]
    case  outcome  # reason

An update edits single lines, so that comments, blank lines and the sections of other solvers stay as they are.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self

from ..errors import InvalidInput
from ..report.escaping import replace_control_characters
from .case_result import NO_HANG_CONDITION, CaseOutcome, CaseResult

FILE_HEADER = "# Known failures for `svmbench conform`: a [solver] line, then one `case  outcome  # reason` a line."
_SEVERITIES = {CaseOutcome.UNCONVERGED: 0, CaseOutcome.IMPRECISE: 0, CaseOutcome.STALLED: 1, CaseOutcome.WRONG: 2}
_SECTION_PATTERN = re.compile(r"\s*\[(?P<solver>.+?)\](\s+#.*|\s*)")
_ENTRY_PATTERN = re.compile(rf"\s*(?P<case>\w[^\s#]*)(\s+(?P<outcome>{'|'.join(_SEVERITIES)}))?(?P<comment>\s*(#.*)?)")


class KnownFailure(NamedTuple):
    """`outcome` is the most severe one that is accepted. `comment` is the rest of the line, with its whitespace."""

    outcome: CaseOutcome
    comment: str
    line_index: int

    @property
    def reason(self) -> str:
        return self.comment.strip().removeprefix("#").strip()

    def is_accepted(self, result: CaseResult) -> bool:
        """Whether `result` is no worse than this entry. A timeout depends on the machine, so it is never worse."""
        if result.outcome not in _SEVERITIES:
            return False
        return result.condition == NO_HANG_CONDITION or _SEVERITIES[result.outcome] <= _SEVERITIES[self.outcome]

    def is_fixed(self, result: CaseResult, strict: bool) -> bool:
        """Whether `result` shows that the failure is gone, which a skipped or unconverged case does not."""
        if result.outcome == CaseOutcome.IMPRECISE:
            return not strict and _SEVERITIES[self.outcome] > _SEVERITIES[result.outcome]
        return result.outcome == CaseOutcome.RIGHT


def mark_known_failure(result: CaseResult, entries: Mapping[str, KnownFailure], strict: bool) -> CaseResult:
    """`result`, with `is_known` set if it is a failure that `entries`, which are keyed by case name, accept."""
    entry = entries.get(result.case.name)
    return replace(result, is_known=bool(entry and result.is_new_failure(strict) and entry.is_accepted(result)))


@dataclass(frozen=True)
class KnownFailuresFile:
    """`entries` is keyed by solver and case name. `section_ends` has the index of each solver's last entry."""

    path: Path
    lines: list[str]
    entries: dict[str, dict[str, KnownFailure]]
    section_ends: dict[str, int]

    @classmethod
    def read(cls, path: str | Path, missing_ok: bool = False) -> Self:
        try:
            lines = Path(path).read_text(encoding="utf-8-sig").removesuffix("\n").split("\n")
        except FileNotFoundError:
            if not missing_ok:
                raise InvalidInput(f"there is no known-failures file {path}; write one with conform --update") from None
            lines = [FILE_HEADER]
        except UnicodeDecodeError:
            raise InvalidInput(f"the known-failures file {path} is not UTF-8 text") from None
        file, solver = cls(Path(path), lines, {}, {}), None
        for index, line in enumerate(lines):
            if not line.strip() or line.lstrip().startswith("#"):
                continue
            if section := _SECTION_PATTERN.fullmatch(line):
                solver = section["solver"]
                file.entries.setdefault(solver, {})
            elif solver is None or not (entry := _ENTRY_PATTERN.fullmatch(line)):
                expected = "[solver]" if solver is None else f"a case name, and one of {', '.join(_SEVERITIES)}"
                raise InvalidInput(f"known-failures file {path}, line {index + 1}: expected {expected}, got {line!r}")
            elif entry["case"] in file.entries[solver]:
                raise InvalidInput(f"known-failures file {path}, line {index + 1}: {entry['case']} is listed twice")
            else:
                outcome = CaseOutcome(entry["outcome"] or CaseOutcome.WRONG)
                file.entries[solver][entry["case"]] = KnownFailure(outcome, entry["comment"], index)
            file.section_ends[solver] = index
        return file

    def get_entries(self, solver: str) -> dict[str, KnownFailure]:
        return self.entries.get(replace_control_characters(solver), {})

    def write_update(self, solver: str, results: Iterable[CaseResult], strict: bool) -> None:
        """Add the failures in `results` and delete the fixed entries. Any other entry stays."""
        entries, solver = self.get_entries(solver), replace_control_characters(solver)
        edited_lines = [[line] for line in self.lines]
        new_lines = []
        for result in results:
            entry, line = entries.get(result.case.name), f"{result.case.name}  {result.outcome}"
            if entry is None:
                if result.has_failed(strict):
                    new_lines.append(f"{line}  # {result.violation_label}" if result.condition else line)
            elif entry.is_fixed(result, strict):
                edited_lines[entry.line_index] = []
            elif result.has_failed(strict) and not entry.is_accepted(result):
                edited_lines[entry.line_index] = [line + entry.comment]
        if solver in self.section_ends:
            edited_lines[self.section_ends[solver]] += sorted(new_lines)
        elif new_lines:
            edited_lines.append(["", f"[{solver}]", *sorted(new_lines)])
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.write_text("".join(f"{line}\n" for lines in edited_lines for line in lines), encoding="utf-8")
