"""Settings for a process of our own, made before the heavy libraries load."""

import gc
import os
import sys


def start_quickly(*, with_scipy: bool = False) -> None:
    """Spare the imports that are to come some work which this process has no use for."""
    gc.set_threshold(1_000_000)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("POLARS_THP", "1")  # Huge pages.
    # Numba would import all of SciPy's linear algebra to see whether it is there.
    if not with_scipy:
        sys.modules.setdefault("scipy.linalg.cython_blas", None)  # type: ignore[arg-type]
