"""Which stored runs may be reused instead of new measurements."""

from dataclasses import dataclass, field
from math import isnan
from typing import Any

from ...model.verdicts import Verdict
from ...results.environment import Machine, hash_environment
from ...results.store import Store
from ..plugins.inspection import PluginInfo


@dataclass
class ReusePolicy:
    """`machines` are those of this run; with none, nothing is reused.

    `is_any_host_allowed` is for clusters, since a batch system allocates different nodes each time.
    `trusts_plugins` is the `reuse` argument of `run`.
    `interrupted_run_ids` identifies the stored runs of an interrupted command that this one may resume.
    """

    machines: list[Machine]
    is_any_host_allowed: bool
    trusts_plugins: bool
    interrupted_run_ids: set[str]
    _environments: dict[str, set[str]] = field(default_factory=dict)

    def matches_environment(self, stored_environment: str, machine: Machine, plugin: PluginInfo) -> bool:
        if plugin.label not in self._environments:
            self._environments[plugin.label] = {hash_environment(current, plugin.packages) for current in self.machines}
        if stored_environment not in self._environments[plugin.label]:
            return False
        return self.is_any_host_allowed or machine["host"] == self.machines[0]["host"]

    def is_trusted(self, plugin: PluginInfo) -> bool:
        """Whether an unchanged key and environment are taken to mean an unchanged solver."""
        return plugin.is_built_in or self.trusts_plugins

    def allows_run(self, record: dict[str, Any], plugin: PluginInfo) -> bool:
        """For a stored run whose key and environment match."""
        calls = record["steps"] + record["iterates"]
        failures = {call["verdict"] for call in calls if not call["status"] or _is_unevaluated(call)}
        if plugin.is_built_in:
            failures.discard(Verdict.UNSUPPORTED)  # for any other solver, this may mean a missing program
        if record["stamp"] in self.interrupted_run_ids:
            # Repeating every timeout could keep a suite from ever finishing within a batch job's time limit.
            return failures <= {Verdict.TIMEOUT}
        return self.is_trusted(plugin) and not failures


def get_interrupted_run_ids(store: Store, trusts_plugins: bool) -> set[str]:
    """The ids of the shown runs, if the command that last wrote to `store` did not finish."""
    provenance = store.get_provenance()
    # Under `reuse`, the shown runs include older runs of plugins, which no repeated call has confirmed.
    if not provenance.get("in_progress") or (provenance["reuse"] and not trusts_plugins):
        return set()
    return {entry.record["stamp"] for entry in store.read_entries(include_arrays=False) if entry.kind == "run"}


def _is_unevaluated(call: dict[str, Any]) -> bool:
    return call["verdict"] == Verdict.UNDECIDED and isnan(call["gap"])
