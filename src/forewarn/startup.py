"""Settings for a process of our own, made before the heavy libraries load."""

import gc
import os
import sys

_BLAS = "scipy.linalg.cython_blas"


def start_quickly() -> None:
    """Spare the imports that are to come some work which this process has no use for."""
    gc.set_threshold(1_000_000)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("POLARS_THP", "1")  # Huge pages.
    # Numba would import all of SciPy's linear algebra to see whether it is there.
    sys.modules.setdefault(_BLAS, None)  # type: ignore[arg-type]


def allow_scipy() -> None:
    """Undo the one part of `start_quickly` that the extras' libraries cannot do with."""
    if sys.modules.get(_BLAS, True) is None:
        del sys.modules[_BLAS]
