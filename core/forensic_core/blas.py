"""One BLAS thread for each worker, since the workers already use every core."""

from contextlib import AbstractContextManager
from functools import cache
from importlib import import_module

lazy import numpy as np
lazy from threadpoolctl import ThreadpoolController


def limit_blas_threads() -> AbstractContextManager[object]:
    """Return a context in which every BLAS library of this process uses one thread."""
    limits: AbstractContextManager[object] = _get_controller().limit(limits=1)
    return limits


@cache
def _get_controller() -> ThreadpoolController:
    import_module("scipy.linalg")  # the controller detects only loaded libraries, and SciPy has its own BLAS
    np.empty(31 << 20, np.uint8)  # once glibc has freed this block, it reuses smaller ones without mapping them anew
    return ThreadpoolController()
