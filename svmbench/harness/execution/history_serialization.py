"""Converts a RunHistory to the record and the arrays of a stored run, and back."""

from typing import Any

from ...results.calls import CallRecord
from ...results.records import PackedArrays, StoreRecord, pack_arrays
from .run_history import Candidate, RunHistory


def serialize_history(history: RunHistory, is_finished: bool) -> tuple[dict[str, Any], bytes]:
    """The arrays begin with the selected solution.

    An unfinished run appends the solution of every tolerance, since a later repeat may refute the selected one.
    """
    selected = history.select_candidate()
    metadata, arrays = selected.packed_solution or pack_arrays(None)
    record: dict[str, Any] = metadata | {
        "finished": is_finished,
        "row": history.build_row(),
        "steps": [call.to_record() for call in history.calls],
        "iterates": [iterate.to_record() for iterate in history.iterates],
        "target": history.target,
        "solution_call": selected.call.to_record(),
        "output": history.output,
    }
    if not is_finished:
        record["candidates"] = []
        for candidate in history.candidates.values():
            location = None
            if candidate.packed_solution:
                metadata, data = candidate.packed_solution
                location = metadata, len(arrays), len(arrays) + len(data)
                arrays += data
            call = candidate.call.to_record()
            record["candidates"].append((call, location, candidate.accuracy, candidate.is_tightest))
    return record, arrays


def deserialize_history(run: StoreRecord) -> RunHistory:
    """`run` must be unfinished, since only then does it store its candidates."""
    history = RunHistory(
        target=run.record["target"],
        calls=[CallRecord.from_record(call) for call in run.record["steps"]],
        iterates=[CallRecord.from_record(iterate) for iterate in run.record["iterates"]],
        output=run.record["output"],
        warm_up_seconds=run.record["row"]["warm_up_seconds"],
    )
    for call, location, accuracy, is_tightest in run.record["candidates"]:
        packed_solution = None
        if location:
            metadata, start, end = location
            packed_solution = metadata, run.arrays[start:end]
        history.candidates[call["tol"]] = Candidate(
            CallRecord.from_record(call), packed_solution, accuracy, is_tightest
        )
    return history


def get_packed_solution(run: StoreRecord) -> PackedArrays:
    return {"arrays": run.record["arrays"], "solution": run.record["solution"]}, run.arrays
