"""The whole OpenCL API through ctypes: `c` is the C API one to one, and `CL` is the same with Python's types."""

import importlib

TYPE_CHECKING = False

if TYPE_CHECKING:
    from . import c as c
    from ._calls.host import view as view
    from ._core.errors import CLError as CLError, check as check
    from ._drivers.embedding import Driver as Driver, load as load
    from ._drivers.inquiry import address_of as address_of, drivers as drivers, supports as supports
    from ._generated.enums import *  # noqa: F403
    from ._generated.methods import CL as CL
    from ._generated.objects import *  # noqa: F403
    from ._generated.opengl import CLGL as CLGL
else:
    # Names are loaded at first use, so that importing the package costs next to nothing.
    _HOMES = {
        "CL": "._generated.methods",
        "CLError": "._core.errors",
        "CLGL": "._generated.opengl",
        "Driver": "._drivers.embedding",
        "address_of": "._drivers.inquiry",
        "check": "._core.errors",
        "drivers": "._drivers.inquiry",
        "load": "._drivers.embedding",
        "supports": "._drivers.inquiry",
        "view": "._calls.host",
    }

    def _homes():
        generated = ["._generated.objects", "._generated.enums"]
        return {name: home for home in generated for name in _module(home).__all__} | _HOMES

    def _module(name, _import=importlib.import_module):
        return _import(name, __name__)

    def __getattr__(name):
        if name == "c":
            return _module(".c")
        if name == "__all__":
            return sorted(["c", *_homes()])
        home = None if name.startswith("_") else _HOMES.get(name) or _homes().get(name)
        if home is None:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = getattr(_module(home), name)
        return globals()[name]

    def __dir__():
        return sorted({*globals(), *__getattr__("__all__")})

    del importlib, TYPE_CHECKING
