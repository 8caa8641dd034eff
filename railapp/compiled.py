"""The one way kernels are compiled. Importing this module loads numba, so do it when a job starts."""

from collections.abc import Callable
from typing import TypeVar

import numba

from railapp.paths import user_folder

F = TypeVar("F", bound=Callable[..., object])

numba.config.CACHE_DIR = numba.config.CACHE_DIR or str(user_folder("kernels"))


def kernel(function: F) -> F:
    """Compile for this CPU, once per user. A kernel is serial, frees the GIL and allocates nothing.

    Without allocation numba needs no reference counts (`_nrt`), which would otherwise cost more than the
    arithmetic in short loops. Run kernels on a thread pool for parallelism: numba's own fallback threading
    layer aborts the process when two threads enter parallel kernels.
    """
    fast = {"contract", "reassoc", "arcp", "nsz"}  # NaN and infinity keep their meaning
    return numba.njit(nogil=True, cache=True, fastmath=fast, error_model="numpy", _nrt=False, forceinline=True)(
        function
    )
