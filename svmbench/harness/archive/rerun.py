"""Opens the archive of a results directory to run it again, and reports how this machine differs from the first."""

import platform
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...errors import InvalidInput
from ...results.environment import hash_distribution
from ...results.store import open_store_for_reading
from ..suite.recorded_data import hash_file
from .manifest import Manifest
from .requirements import list_version_differences


class StoredArchive:
    """Raises InvalidInput unless `directory` can be run again. Nothing here executes a stored plugin."""

    def __init__(self, directory: Path) -> None:
        with open_store_for_reading(directory) as store:
            self._provenance = store.get_provenance()
        self._directory, self._manifest = directory, Manifest.from_provenance(self._provenance)
        self.suite_path = directory / self._manifest.suite
        if reason := self._find_obstacle():
            raise InvalidInput(f"{directory} cannot be run again: {reason}")

    def generate_environment_notices(self) -> Iterator[str]:
        manifest = self._manifest
        requirements_path = self._directory / manifest.requirements
        if not requirements_path.is_file():
            yield f"{requirements_path} is missing, so package versions are not compared"
        elif differences := list_version_differences(requirements_path.read_text("utf-8", errors="replace")):
            yield (
                f"package versions differ: {', '.join(differences)}; "
                f"`pip install -r {requirements_path}` installs the recorded ones"
            )
        else:
            yield "all packages have the recorded versions"
        if platform.python_version() != manifest.python:
            yield f"Python's version differs: {platform.python_version()} (recorded {manifest.python})"
        if (source_hash := hash_distribution()) != manifest.svmbench_source:
            yield f"svmbench's source differs: {source_hash} (recorded {manifest.svmbench_source})"
        yield from manifest.notices

    def generate_data_notices(self, provenance: dict[str, Any]) -> Iterator[str]:
        """`provenance` is the new run's, with the hashes of its data and the versions in its other interpreters."""
        for name, info in provenance["data"].items():
            if self._provenance["data"].get(name, info)["hash"] != info["hash"]:
                yield f"{name} has other values on this machine than in {self._directory}, so its problems differ"
        for label, environment in provenance["environments"].items():
            recorded = self._provenance.get("environments", {}).get(label, environment)
            versions = {"Python": environment["python"]} | environment["versions"]
            if differences := [
                f"{name} {versions.get(name, 'not installed')} (recorded {version})"
                for name, version in ({"Python": recorded["python"]} | recorded["versions"]).items()
                if versions.get(name) != version
            ]:
                yield f"the versions of {label} differ: {', '.join(differences)}"

    def _find_obstacle(self) -> str | None:
        manifest = self._manifest
        if "merged" in self._provenance:
            return "it was merged from other directories; run each of those again, and merge the new ones"
        if not manifest.suite:
            return "it has no stored suite, as in results of svmbench 0.1.0; run the original suite with `svmbench run`"
        alternative = f"`svmbench run {self.suite_path}`"
        if manifest.errors:
            return f"{'; '.join(manifest.errors)}. Use the original script, or {alternative} with --solver"
        for name, expected_hash in manifest.files.items():
            if name == manifest.requirements:
                continue
            if not (self._directory / name).is_file():
                return f"{name} is missing; copy the whole directory"
            if hash_file(self._directory / name) != expected_hash:
                return f"{name} was changed after the run; {alternative} runs the files as they are"
        return None
