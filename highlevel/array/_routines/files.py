"""Files in NumPy's formats. NumPy reads and writes them, and its errors come through as they are."""

from __future__ import annotations

import io
import os
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ..._errors import show
from .._core.array import Array, HostArray
from .._core.device import Context, choose_context
from .._core.dtypes import DOUBLES, as_dtype, known_dtype, promote
from .._core.errors import ArrayAttributeError, ArrayTypeError, ArrayValueError
from .._core.operands import host_array, uploaded
from .._core.traits import traits
from .._core.views import read_only
from .creation import device_for

__all__ = ["fromfile", "fromstring", "genfromtxt", "load", "loadtxt", "save", "savetxt", "savez", "savez_compressed"]


def _to_save(data: Any) -> HostArray:
    """It comes before NumPy opens the file, which empties that."""
    if (host := host_array(data)).dtype.hasobject:
        raise ArrayTypeError(f"{show(data)} holds Python objects, which would be pickled: numpy.save does that")
    return host


def save(file: Any, arr: Any, allow_pickle: bool = True) -> None:
    """Write an array to an .npy file. Nothing is ever pickled."""
    np.save(file, _to_save(arr), allow_pickle)


def savez(file: Any, *args: Any, allow_pickle: bool = True, **kwds: Any) -> None:
    """Write arrays to an .npz file, under their keywords or as "arr_0" and so on. Nothing is ever pickled."""
    named: dict[str, Any] = {name: _to_save(x) for name, x in kwds.items()}
    np.savez(file, *map(_to_save, args), **named)


def savez_compressed(file: Any, *args: Any, allow_pickle: bool = True, **kwds: Any) -> None:
    """Like `savez`, but compressed."""
    named: dict[str, Any] = {name: _to_save(x) for name, x in kwds.items()}
    np.savez_compressed(file, *map(_to_save, args), **named)


def savetxt(
    fname: Any,
    X: Any,
    fmt: Any = "%.18e",
    delimiter: str = " ",
    newline: str = "\n",
    header: str = "",
    footer: str = "",
    comments: str = "# ",
    encoding: str | None = None,
) -> None:
    """Write a vector or a matrix as text, with a line for each row."""
    # A format or an encoding may fail at any row, so the text is whole before the file is opened.
    np.savetxt(text := io.StringIO(), host_array(X), fmt, delimiter, newline, header, footer, comments)
    if isinstance(fname, (str, os.PathLike)):
        io.TextIOWrapper(io.BytesIO(), encoding).write(text.getvalue())
    np.savetxt(fname, [], newline="", header=text.getvalue(), comments="", encoding=encoding)


def _of_file(context: Context, host: Any, source: str, may_narrow: bool = False) -> Array:
    """With `may_narrow`, no dtype was named, so doubles become the device's default."""
    if not isinstance(host, (np.ndarray, np.generic)) or host.dtype.kind not in "biufc":
        kinds = {"U": "text", "S": "text", "V": "records", "O": "Python objects", "M": "dates", "m": "spans of time"}
        what = f"{kinds.get(host.dtype.kind, 'values')} ({host.dtype})" if hasattr(host, "dtype") else show(host)
        raise ArrayTypeError(f"{source} gives {what}, and arrays hold only numbers: read it with NumPy's own function")
    dtype = known_dtype(host.dtype)
    if dtype in DOUBLES and not (may_narrow or traits(context).fp64):
        raise ArrayTypeError(
            f"{source} gives {dtype}, and {context.device.name} has no double precision: read it with NumPy's own "
            f"function, and pass that to xp.asarray with dtype=xp.{DOUBLES[dtype]}"
        )
    return uploaded(context, np.asarray(host), promote(context, dtype), "K")


def load(
    file: Any,
    mmap_mode: str | None = None,
    allow_pickle: bool = False,
    fix_imports: bool = True,
    encoding: Any = "ASCII",
    *,
    max_header_size: int = 10000,
) -> Any:
    """The array of an .npy file, or for an .npz file a mapping that reads each array when it is asked for.

    With the `mmap_mode` "r" or "c", all of the array is uploaded from a map of the file. With "r" it is read-only.
    """
    if mmap_mode not in (None, "r", "readonly", "c", "copyonwrite"):
        raise ArrayValueError(
            f"mmap_mode must be None, 'r' or 'c', not {show(mmap_mode)}: what a device writes cannot reach the file"
        )
    context, mode = choose_context(None), mmap_mode and "r"
    found = np.load(file, mode, allow_pickle, fix_imports, encoding, max_header_size=max_header_size)  # type: ignore[arg-type]
    if isinstance(found, np.lib.npyio.NpzFile):
        return NpzFile(found, context)
    x = found if isinstance(found, Array) else _of_file(context, found, "the file")
    return read_only(x) if mmap_mode in ("r", "readonly") else x


class NpzFile(Mapping[str, Array]):
    """The arrays of an .npz file by their names, which are in `files`. Close it, or use it in a `with` block."""

    def __init__(self, archive: Any, context: Context) -> None:
        self._archive, self._context = archive, context
        self.files: list[str] = archive.files
        self.f = _ByAttribute(archive, context)

    def __getitem__(self, name: str) -> Array:
        return _member(self._archive, self._context, name)

    def __contains__(self, name: object) -> bool:
        return name in self._archive

    def __iter__(self) -> Iterator[str]:
        return iter(self.files)

    def __len__(self) -> int:
        return len(self.files)

    def close(self) -> None:
        """Close the file. The arrays that were read stay."""
        self._archive.close()

    def __enter__(self) -> NpzFile:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return repr(self._archive)


def _member(archive: Any, context: Context, name: str) -> Array:
    if archive.zip is None:
        raise ArrayValueError(f"the file is closed, so {name!r} cannot be read: do that inside the `with` block")
    return _of_file(context, archive[name], f"the file's {name!r}")


class _ByAttribute:
    """`file.f.name` is `file["name"]`."""

    def __init__(self, archive: Any, context: Context) -> None:
        self._source = archive, context

    def __getattr__(self, name: str) -> Array:
        if name == "_source" or name not in self._source[0].files:
            raise ArrayAttributeError(f"the file has no array {name!r}")
        return _member(*self._source, name)


def _read(reader: Any, source: Any, dtype: Any, like: Any, **options: Any) -> Any:
    """Call one of NumPy's readers. Unpacked records come as a list of their columns."""
    context = choose_context(device_for(None, like))
    if dtype is not None and np.dtype(dtype).kind in "biufc":
        as_dtype(np.dtype(dtype) if isinstance(dtype, str) else dtype, context)  # This spares reading it all in vain.
    found, name = reader(source, dtype=dtype, **options), reader.__name__
    if isinstance(found, list):
        return [_of_file(context, column, name, may_narrow=True) for column in found]
    return _of_file(context, found, name, may_narrow=True)


def loadtxt(
    fname: Any,
    dtype: Any = float,
    comments: Any = "#",
    delimiter: str | None = None,
    converters: Any = None,
    skiprows: int = 0,
    usecols: Any = None,
    unpack: bool = False,
    ndmin: int = 0,
    encoding: str | None = None,
    max_rows: int | None = None,
    *,
    quotechar: str | None = None,
    like: Any = None,
) -> Any:
    """The numbers of a table in text, which has a line for each row and no gaps."""
    return _read(np.loadtxt, fname, **{name: value for name, value in locals().items() if name != "fname"})


def genfromtxt(
    fname: Any,
    dtype: Any = float,
    comments: Any = "#",
    delimiter: Any = None,
    skip_header: int = 0,
    skip_footer: int = 0,
    converters: Any = None,
    missing_values: Any = None,
    filling_values: Any = None,
    usecols: Any = None,
    names: Any = None,
    excludelist: Any = None,
    deletechars: str = " !#$%&'()*+,-./:;<=>?@[\\]^{|}~",
    replace_space: str = "_",
    autostrip: bool = False,
    case_sensitive: Any = True,
    defaultfmt: str = "f%i",
    unpack: bool | None = None,
    usemask: bool = False,
    loose: bool = True,
    invalid_raise: bool = True,
    max_rows: int | None = None,
    encoding: str | None = None,
    *,
    ndmin: int = 0,
    like: Any = None,
) -> Any:
    """Like `loadtxt`, but the table may have gaps. `names` make records, which need `unpack` to become arrays."""
    if usemask:
        raise ArrayValueError("a device has no masked arrays: give filling_values in place of usemask")
    return _read(np.genfromtxt, fname, **{name: value for name, value in locals().items() if name != "fname"})


def fromfile(
    file: Any, dtype: Any = None, count: int = -1, sep: str = "", offset: int = 0, *, like: Any = None
) -> Array:
    """A vector of a file's raw bytes, or with `sep` of the numbers in its text. The dtype is by default `float`."""
    return _read(np.fromfile, file, dtype, like, count=count, sep=sep, offset=offset)  # type: ignore[no-any-return]


def fromstring(string: str | bytes, dtype: Any = float, count: int = -1, *, sep: str, like: Any = None) -> Array:
    """A vector of the numbers in some text, which has `sep` between them."""
    return _read(np.fromstring, string, dtype, like, count=count, sep=sep)  # type: ignore[no-any-return]
