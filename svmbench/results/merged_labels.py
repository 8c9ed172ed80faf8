"""The solver labels of merged runs, chosen so that no run replaces another and different solvers stay separate."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain, count
from typing import Any, NamedTuple

from .records import StoreRecord


class RunOrigin(NamedTuple):
    """`label` is the solver's own, and `stored_label` the one in its directory, which may be a merged one.

    `identity` maps the solver's libraries to their versions, and its source and svmbench's to their hashes.
    """

    run_id: str
    problem: str
    directory_index: int
    label: str
    stored_label: str
    source_hash: str | None
    identity: dict[str, Any]


def assign_labels(runs: Iterable[RunOrigin]) -> dict[str, str]:
    """The merged label for each run id."""
    runs_by_label: defaultdict[str, list[RunOrigin]] = defaultdict(list)
    for run in runs:
        runs_by_label[run.label].append(run)
    labels: dict[str, str] = {}
    problems_by_label: defaultdict[str, set[str]] = defaultdict(set)
    for label_runs in runs_by_label.values():
        for (name, *_), series in _split_series(label_runs).items():
            problems = {run.problem for run in series}
            candidates = chain([name], (f"{name} #{number}" for number in count(2)))
            label = next(candidate for candidate in candidates if problems_by_label[candidate].isdisjoint(problems))
            problems_by_label[label] |= problems
            labels |= {run.run_id: label for run in series}
    return labels


def get_identity(run: StoreRecord, source_hash: str | None) -> dict[str, Any]:
    """A record that does not list the solver's packages is identified by those of its whole suite."""
    versions: dict[str, str | None] = run.machine["versions"]
    hashes = {"source": source_hash, "svmbench source": run.machine.get("svmbench_source")}
    return {package: versions.get(package) for package in run.record.get("packages", versions)} | {
        name: value[:8] for name, value in hashes.items() if value
    }


def _split_series(runs: list[RunOrigin]) -> dict[tuple[str, int, str], list[RunOrigin]]:
    """Groups the runs of one label by version and by directory. A key begins with the label and its version."""
    values: defaultdict[str, set[Any]] = defaultdict(set)
    for run in runs:
        for name, value in run.identity.items():
            values[name].add(value)
    series = defaultdict(list)
    for run in runs:
        differences = [f"{name} {value or 'missing'}" for name, value in run.identity.items() if len(values[name]) > 1]
        label = f"{run.label} ({', '.join(differences)})" if differences else run.label
        series[label, run.directory_index, run.stored_label].append(run)
    return series
