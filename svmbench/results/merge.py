"""Merges several results directories, possibly from different machines, into one."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import InvalidInput
from .hashing import hash_values
from .merged_labels import RunOrigin, assign_labels, get_identity
from .records import StoreRecord
from .store import Store, check_directory, open_store_for_reading, open_store_for_writing
from .tables import Results, build_results


class _ProblemOrigin(NamedTuple):
    host: str
    hardware_hash: str
    digest: str


def merge_results(sources: Sequence[str | Path], out: str | Path, everything: bool = False) -> Results:
    """Write the results of `sources` to the new directory `out`; with `everything`, their earlier suites too.

    A problem that was run on several machines appears once for each, as "PROBLEM @HOST", so that only
    times from one machine are compared. Every run is kept: versions of one solver get labels such as
    "libsvm (scikit-learn 1.9.0)", and a second measurement of one version on one problem is "libsvm #2".
    """
    output_directory = Path(out).resolve()
    if check_directory(output_directory):
        raise InvalidInput(f"{out} already contains results; merge into a new directory")
    with ExitStack() as stack:
        stores = [stack.enter_context(open_store_for_reading(Path(source))) for source in sources]
        provenance = _merge_provenance([store.get_provenance() for store in stores])
        problem_ids = _assign_problem_ids(stores, everything)
        origins = _read_origins(stores, problem_ids, everything)
        labels = assign_labels(origins.values())
        provenance["solvers"] = {label: origins[run_id].source_hash for run_id, label in labels.items()}
        merged = stack.enter_context(open_store_for_writing(output_directory, provenance))
        positions: dict[str, int] = {}
        copied_identifiers: set[str] = set()
        with merged.transaction():
            for store_index, store in enumerate(stores):
                problems = store.get_problems()
                for entry in store.read_entries(include_hidden=everything):
                    # Analyses and models of all sources are copied; `build_results` drops the stale ones.
                    identifier = entry.record["stamp"] if entry.kind == "run" else entry.key
                    if identifier in copied_identifiers:
                        continue
                    copied_identifiers.add(identifier)
                    problem_id = problem_ids.get((store_index, entry.problem), entry.problem)
                    if entry.kind != "model" and problem_id not in positions:
                        positions[problem_id] = len(positions)
                        problem = problems[entry.problem]
                        merged.add_problem(problem_id, positions[problem_id], problem.digest, problem.columns)
                    copy = replace(entry, problem=problem_id, name=identifier, position=len(copied_identifiers))
                    if entry.kind == "run":
                        copy = _relabel_run(copy, labels[identifier], origins[identifier])
                    merged.put_entry(copy)
        return build_results(merged, output_directory)


def _read_origins(
    stores: list[Store], problem_ids: dict[tuple[int, str], str], everything: bool
) -> dict[str, RunOrigin]:
    """Keyed by run id, so that the copies of one run count once."""
    origins = {}
    for index, store in enumerate(stores):
        source_hashes = store.get_provenance()["solvers"]
        for entry in store.read_entries(include_hidden=everything, include_arrays=False):
            if entry.kind == "run" and (run_id := entry.record["stamp"]) not in origins:
                source_hash = entry.record.get("source", source_hashes.get(entry.name))
                origins[run_id] = RunOrigin(
                    run_id=run_id,
                    problem=problem_ids[index, entry.problem],
                    directory_index=index,
                    label=entry.record.get("label", entry.name),
                    stored_label=entry.name,
                    source_hash=source_hash,
                    identity=get_identity(entry, source_hash),
                )
    return origins


def _relabel_run(run: StoreRecord, label: str, origin: RunOrigin) -> StoreRecord:
    """Its key becomes unique, since a store keeps one entry for each key and machine."""
    record = run.record | {"label": origin.label, "source": origin.source_hash}
    return replace(run, name=label, key=hash_values(run.key, origin.run_id), record=record)


def _assign_problem_ids(stores: list[Store], everything: bool) -> dict[tuple[int, str], str]:
    """Maps (store index, problem) to a merged id that distinguishes different machines and different data."""
    origins: defaultdict[str, dict[int, _ProblemOrigin]] = defaultdict(dict)
    for store_index, store in enumerate(stores):
        problems = store.get_problems()
        for entry in store.read_entries(include_hidden=everything, include_arrays=False):
            if entry.kind != "model":
                hardware_hash = hash_values(entry.machine | {"versions": None, "svmbench_source": None})
                digest = problems[entry.problem].digest
                origins[entry.problem][store_index] = _ProblemOrigin(entry.machine["host"], hardware_hash, digest)
    problem_ids = {}
    owners: dict[str, tuple[str, _ProblemOrigin]] = {}
    for problem, origins_by_store in origins.items():
        distinct_origins = list(dict.fromkeys(origins_by_store.values()))
        hosts = [origin.host for origin in distinct_origins]
        for store_index, origin in origins_by_store.items():
            problem_id = problem
            if len(set(hosts)) > 1:
                problem_id += f" @{origin.host}"
            if hosts.count(origin.host) > 1:
                problem_id += f" #{distinct_origins.index(origin) + 1}"
            # A suite also numbers different problems of one name, so `problem_id` may be another problem's.
            while owners.setdefault(problem_id, (problem, origin)) != (problem, origin):
                problem_id += f" #{store_index + 1}"
            problem_ids[store_index, problem] = problem_id
    return problem_ids


def _merge_provenance(parts: list[dict[str, Any]]) -> dict[str, Any]:
    if len(targets := {part["target"] for part in parts}) != 1:
        raise InvalidInput(
            f"results certified at different targets ({', '.join(map(str, targets))}) are not comparable"
        )
    merged = parts[0] | {
        "suite": " + ".join(dict.fromkeys(part["suite"] for part in parts)),
        "timeout": max(part["timeout"] for part in parts),
        "merged": [{key: value for key, value in part.items() if not isinstance(value, dict)} for part in parts],
    }
    merged.pop("in_progress", None)  # no command can resume here; "merged" keeps it for each part
    merged.pop("archive", None)  # its files stay in the first directory
    for key in ("data", "skipped"):
        merged[key] = {name: value for part in parts for name, value in part[key].items()}
    return merged
