"""Load an OpenCL kernel, and call it like a function on NumPy arrays.

>>> import highlevel as hl
>>> double = hl.load("__kernel void twice(__global int *a) { a[get_global_id(0)] *= 2; }")
>>> double([1, 2, 3]).a
array([2, 4, 6], dtype=int32)
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from . import examples as examples, language as language, opencllink as opencllink, symbolic as symbolic
    from ._public import *  # noqa: F403
    from .opencllink import *  # noqa: F403
else:
    # Names are imported at first use, so that the pytest plugin and `highlevel.symbolic` load neither NumPy nor OpenCL.
    def __getattr__(name: str) -> Any:
        if name in ("examples", "language", "opencllink", "symbolic", "testing"):
            return importlib.import_module(f"{__name__}.{name}")
        if name == "Future":
            return importlib.import_module(f"{__name__}._streams.future").Future
        if name == "__all__":
            globals()[name] = [*_names_of("_public"), *_names_of("opencllink")]
        elif not name.startswith("_"):
            _names_of("opencllink" if "OpenCL" in name else "_public")
        if name not in globals():
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return globals()[name]

    def _names_of(module: str) -> list[str]:
        names = vars(importlib.import_module(f"{__name__}.{module}"))
        globals().update({name: names[name] for name in names["__all__"] if name in names})
        return names["__all__"]

    def __dir__() -> list[str]:
        return __getattr__("__all__")


def load_ipython_extension(ipython: Any) -> None:
    """What `%load_ext highlevel` calls. It adds the `%%opencl` cell."""
    from ._notebook import register

    register(ipython)
