"""Builds the archive of a planned suite: the resolved suite, the plugins' source and the package versions."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ...results.environment import Machine
from ..execution.verifier import MAX_PLOT_ROWS
from ..suite.plan import Plan
from .data_recording import DataRecorder
from .directory import ArchiveDirectory
from .manifest import PROVENANCE_KEY, Manifest
from .requirements import find_installed_packages, format_requirements
from .resolved_suite import format_resolved_suite
from .solver_recording import SolverRecorder

SUITE_FILE_NAME = "suite.toml"
REQUIREMENTS_FILE_NAME = "requirements.txt"
MAX_LISTED_FILES = 3


class Archive:
    """Call `remove_stale_files`, commit `provenance` to the store, and then call `write_files`.

    In that order, every file of svmbench's is in the stored manifest, whenever the process is killed.
    """

    def __init__(self, plan: Plan, machine: Machine, root: Path, previous_provenance: dict[str, Any]) -> None:
        self._plan, self._previous = plan, Manifest.from_provenance(previous_provenance)
        self._directory = ArchiveDirectory(root, self._previous.files)
        self._solvers = SolverRecorder(self._directory)
        self._data = DataRecorder(self._directory, plan.include_data)
        suite_text = format_resolved_suite(plan, self._solvers, self._data)
        packages = find_installed_packages(["svmbench", *plan.packages, *self._data.packages])
        requirements_text = format_requirements(packages, machine["versions"], machine["python"])
        self._manifest = Manifest(
            suite=self._directory.add_file(SUITE_FILE_NAME, suite_text),
            requirements=self._directory.add_file(REQUIREMENTS_FILE_NAME, requirements_text),
            files=self._directory.hashes,
            errors=list(dict.fromkeys(self._solvers.errors)),
            notices=list(dict.fromkeys(self._solvers.notices)),
            python=machine["python"],
            svmbench_source=machine["svmbench_source"],
            has_user_data=self._previous.has_user_data or (plan.include_data and bool(self._data.hashes)),
        )

    @property
    def provenance(self) -> dict[str, Any]:
        return {PROVENANCE_KEY: asdict(self._manifest)}

    def remove_stale_files(self) -> None:
        self._directory.remove_stale_files(self._solvers.input_paths)

    def write_files(self) -> None:
        self._directory.write_files()

    def generate_notices(self) -> Iterator[str]:
        manifest = self._manifest
        for error in manifest.errors:
            yield f"`svmbench rerun` will not work on these results: {error}; a plugin file can be stored whole"
        yield from manifest.notices
        for name, actual_name in (SUITE_FILE_NAME, manifest.suite), (REQUIREMENTS_FILE_NAME, manifest.requirements):
            if name != actual_name:
                yield f"{name} in the results directory is yours or was edited, so this run's is {actual_name}"
        if self._plan.include_data:
            return
        if names := list(self._data.hashes):
            listed_names = ", ".join(names[:MAX_LISTED_FILES]) + (", …" if names[MAX_LISTED_FILES:] else "")
            has_figure = self._plan.suite.analyze and self._plan.min_plot_rows <= MAX_PLOT_ROWS
            yield (
                f"the results record {listed_names} by name and hash only; --include-data (include_data=True) stores "
                f"the data{', and adds the figure of its decision boundary' if has_figure else ''}"
            )
        if manifest.has_user_data:
            yield "the results directory still has data that an earlier run included; a new directory would have none"
