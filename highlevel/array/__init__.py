"""NumPy on any OpenCL device, with fused functions and your own operations. It is also an array API namespace."""

import importlib as _importlib
import typing as _typing

from . import _dispatch, _keys, _printing  # noqa: F401  # They add what some methods of `Array` stand for.
from ._core.errors import ArrayAttributeError as _ArrayAttributeError
from ._fuse import fuse as fuse
from ._routines.arithmetic import *
from ._routines.constants import *
from ._routines.creation import *
from ._routines.datatypes import *
from ._routines.elementwise import *
from ._routines.ranges import *
from ._routines.reshaping import *
from ._routines.sums import *

__array_api_version__ = "2025.12"
_MODULES = {name: f"{__name__}.{name}" for name in ("fft", "lib", "linalg", "random", "testing")}
_MODULES |= {name: f"numpy.{name}" for name in ("dtypes", "exceptions", "typing")}

if _typing.TYPE_CHECKING:
    from numpy import dtypes as dtypes, exceptions as exceptions, typing as typing

    from . import fft as fft, lib as lib, linalg as linalg, random as random, testing as testing
    from ._rest import *
else:

    def __getattr__(name):
        """The rarer routines and the submodules are loaded at their first use, which keeps the import quick."""
        if name in _MODULES:
            try:
                return globals().setdefault(name, _importlib.import_module(_MODULES[name]))
            except ModuleNotFoundError:
                raise _ArrayAttributeError(f"this version of NumPy has no {name!r}") from None
        if (not name.startswith("_") or name == "__all__") and "__all__" not in globals():
            rest = vars(_importlib.import_module("._rest", __name__))
            globals().update({key: value for key, value in rest.items() if key[0] != "_"})
            globals()["__all__"] = sorted(filter(_is_listed, {*globals(), *_MODULES}))
        if name in globals():
            return globals()[name]
        raise _ArrayAttributeError(f"highlevel.array has no {name!r}. {_advice(name)}")

    def _advice(name):
        """NumPy knows what has replaced the names that it once had."""
        numpy = vars(_importlib.import_module("numpy"))
        if name in ("complex", "float", "int"):
            return f"Nor has NumPy any more: use Python's {name}"
        if replacement := numpy.get("__expired_attributes__", {}).get(name):
            return f"Nor has NumPy any more. {replacement}"
        return "If NumPy has, call that on the host, with array.get() for each array"

    def _is_listed(name):
        is_numpys = _MODULES.get(name, "").startswith("numpy")
        return (name[0].isalpha() or name.startswith("__array_")) and not is_numpys

    def __dir__():
        return sorted({*__getattr__("__all__"), *_MODULES})
