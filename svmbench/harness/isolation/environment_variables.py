"""The environment variables of a worker, which are the same on a Dask cluster as in a local run."""

import os
import sys

from ...numerics.resources import THREADS_VARIABLE

THREAD_VARIABLES = (
    THREADS_VARIABLE, "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "BLIS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS", "RAYON_NUM_THREADS",
)  # fmt: skip
DASK_HASH_SEED = "6640"  # Dask's Nanny sets this unless a seed is configured


def build_worker_environment(threads: int) -> dict[str, str]:
    """A fixed hash seed makes workers behave identically across runs."""
    dask_defaults = _get_dask_defaults()
    inherited = {name: value for name, value in os.environ.items() if dask_defaults.get(name) != value}
    return {"PYTHONHASHSEED": "0"} | inherited | dict.fromkeys(THREAD_VARIABLES, str(threads))


def _get_dask_defaults() -> dict[str, str]:
    """The variables other than thread counts that Dask's Nanny sets, in its worker and in a LocalCluster's client.

    Its trim threshold makes glibc return freed memory at once, so a solver's temporary arrays cause page faults.
    """
    if "distributed" not in sys.modules:
        return {}
    import dask

    trim_threshold = dask.config.get("distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_", None)
    return {"MALLOC_TRIM_THRESHOLD_": str(trim_threshold), "PYTHONHASHSEED": DASK_HASH_SEED}
