"""A binary for the PoCL wheel, which takes it in a third of the time that it needs to find a source in its cache.

Asked for a program's binary, the wheel first compiles each kernel once more, unless the program was never linked.
The binary of such a twin names the source's folder in the cache, and has the bitcode that the build has left there.
It lacks only the kernels' descriptions, which are added here in this pinned version's layout (lib/CL/pocl_binary.c).
"""

from __future__ import annotations

import functools
import os
import re
import struct
import sys

from rawcl import CL, CLKernel, CLProgram, c, check

from . import short_header
from .devices import Device

_START = struct.Struct("<8s8sII")  # the format's name, the device, the format's version, and the number of kernels
_FORMAT = b"poclbin\0", 8
_LINKED = b"PIBITS_TBL"  # Linking gives each program this table of the built-in functions.
_ALL_IS_KNOWN = 0b11111  # of a parameter: its three qualifiers, its type's name and its own
_QUALIFIERS = c.CL_KERNEL_ARG_ACCESS_QUALIFIER, c.CL_KERNEL_ARG_ADDRESS_QUALIFIER, c.CL_KERNEL_ARG_TYPE_QUALIFIER
_OUTSIDE = re.compile(r"#\s*include|__DATE__|__TIME")


def key_of(device: Device, text: str, options: str) -> bytes | None:
    """All that a binary depends on, or None if the text reads files or the clock."""
    if ("include" in text or "__DATE__" in text or "__TIME" in text) and _OUTSIDE.search(text):
        return None
    if (code := _own_code()) is None:
        return None
    settings = sorted((name, os.environ[name]) for name in os.environ if name.startswith("POCL_"))
    facts = [device.platform.version, device.version, settings, options]
    return code + f"{facts!a}{text}".encode(errors="surrogatepass")


@functools.cache
def _own_code() -> bytes | None:
    """That which comes between a text and its binary. A frozen program does not have it, and so keeps nothing."""
    try:
        modules = short_header, sys.modules[__name__]
        return b"".join(module.__spec__.loader.get_data(module.__file__) for module in modules)  # type: ignore[union-attr]
    except (AttributeError, OSError):
        return None


def joined(built: CLProgram, compiled: CLProgram, device: Device) -> bytes | None:
    """From two programs of one source and the same options. None if they are not as expected."""
    (binary,) = check(CL.GetProgramInfo(compiled, c.CL_PROGRAM_BINARIES))
    name, device_id, version, count = _START.unpack_from(binary)
    if (name, version) != _FORMAT or count or _LINKED not in binary:
        return None
    kernels = check(CL.CreateKernelsInProgram(built))
    try:
        # No query tells the size of each local variable.
        if any(check(CL.GetKernelWorkGroupInfo(one, device.handle, c.CL_KERNEL_LOCAL_MEM_SIZE)) for one in kernels):
            return None
        described = [_kernel(one, device) for one in kernels]
    finally:
        for one in kernels:
            CL.ReleaseKernel(one)
    return b"".join([_START.pack(name, device_id, version, len(kernels)), binary[_START.size :], *described])


def _kernel(kernel: CLKernel, device: Device) -> bytes:
    count = check(CL.GetKernelInfo(kernel, c.CL_KERNEL_NUM_ARGS))
    block = check(CL.GetKernelWorkGroupInfo(kernel, device.handle, c.CL_KERNEL_COMPILE_WORK_GROUP_SIZE))
    parameters = b"".join(_parameter(kernel, index) for index in range(count))
    body = _string(check(CL.GetKernelInfo(kernel, c.CL_KERNEL_FUNCTION_NAME)))
    body += struct.pack("<II3QIQ", count, 0, *block, 0, _ALL_IS_KNOWN) + parameters  # no local variables or attributes
    sizes = struct.Struct("<QQI")  # of all this, of its compiled files, and of its parameters
    return sizes.pack(sizes.size + len(body), 0, len(parameters)) + body


def _parameter(kernel: CLKernel, index: int) -> bytes:
    queries = *_QUALIFIERS, c.CL_KERNEL_ARG_NAME, c.CL_KERNEL_ARG_TYPE_NAME
    access, space, qualifiers, *names = (check(CL.GetKernelArgInfo(kernel, index, query)) for query in queries)
    is_pointer = space != c.CL_KERNEL_ARG_ADDRESS_PRIVATE
    size = 8 if is_pointer else 0  # With 0, the driver takes any size, as it does for every struct.
    return struct.pack("<IIQII", access, space, qualifiers, is_pointer, size) + b"".join(map(_string, names))


def _string(text: str) -> bytes:
    return struct.pack("<I", len(text.encode())) + text.encode()
