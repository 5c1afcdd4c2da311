"""A driver that records its calls. Its functions are compiled C, and hand their arguments to Python as numbers."""

import ctypes
import mmap
import subprocess

from rawcl import c
from rawcl._generated.commands import COMMANDS, SLOTS

HOOK = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_char_p, ctypes.POINTER(ctypes.c_uint64))


def _c_type(kind):
    if kind is None:
        return "void"
    if issubclass(kind, ctypes._Pointer | ctypes.c_void_p | ctypes.c_char_p):
        return "void*"
    return f"{'' if kind(-1).value < 0 else 'u'}int{8 * ctypes.sizeof(kind)}_t"


def compile_recorder(gcc, folder):
    lines = ["#include <stdint.h>", "int64_t (*hook)(const char*, uint64_t*);"]
    for name, command in COMMANDS.items():
        result = _c_type(command.result)
        parameters = ", ".join(f"{_c_type(kind)} p{i}" for i, kind in enumerate(command.arguments)) or "void"
        values = "".join(f"(uint64_t)p{i}, " for i in range(len(command.arguments)))
        call = f'{"" if result == "void" else "return "}({result})hook("{name}", a);'
        lines.append(f"{result} recorded_{name}({parameters}) {{ uint64_t a[] = {{{values}0}}; {call} }}")
    getter = "clGetExtensionFunctionAddress"
    lines.append(f"void* {getter}(void* name) {{ return recorded_{getter}(name); }}")
    (folder / "recorder.c").write_text("\n".join(lines))
    subprocess.run([gcc, "-shared", "-fPIC", "-o", "librecorder.so", "recorder.c"], cwd=folder, check=True)
    return folder / "librecorder.so"


def write(address, value):
    ctypes.memmove(address, ctypes.byref(value), ctypes.sizeof(value))


class Recorder:
    """`calls` has what was called. While `respond(name, arguments)` is set, it answers instead."""

    everlasting = ()

    def __init__(self, path, version=(3, 1), platforms=1, icd2=False, tables=True, lacks=()):
        Recorder.everlasting += (self,)
        self.path, self.version, self.tables, self.lacks = str(path), version, tables, lacks
        self.library = ctypes.CDLL(self.path)
        self.calls, self.respond, self._objects, self._owners = [], None, [], {}
        self.extension_lookups = []
        self._hook = HOOK(self._called)
        ctypes.c_void_p.in_dll(self.library, "hook").value = ctypes.cast(self._hook, ctypes.c_void_p).value
        self.table = self._make_table(icd2)
        # Like Apple's, the platforms of a library without tables are not addresses.
        self.platforms = [self.new() if tables else 0x7FFF0000 + index for index in range(platforms)]

    def function(self, name):
        found = None if name in self.lacks else getattr(self.library, f"recorded_{name}", None)
        return ctypes.cast(found, ctypes.c_void_p).value or 0

    def exported(self, name):
        """A resolver for a library that exports the core commands."""
        return self.function(name) if COMMANDS[name].core else 0

    def _make_table(self, icd2):
        """The table ends where its version does, right before a page that cannot be read."""
        names = [name for version, added in SLOTS.items() if version <= self.version for name in added]
        self._pages = mmap.mmap(-1, 2 * mmap.PAGESIZE)
        guard = ctypes.addressof(ctypes.c_char.from_buffer(self._pages)) + mmap.PAGESIZE
        assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(guard), ctypes.c_size_t(mmap.PAGESIZE), 0) == 0
        table = (ctypes.c_size_t * len(names)).from_address(guard - 8 * len(names))
        for index, name in enumerate(names):
            tagged = name in ("clGetPlatformIDs", "clUnloadCompiler")
            table[index] = (c.CL_ICD2_TAG_KHR if tagged else 0) if icd2 else self.function(name)
        return ctypes.addressof(table)

    def new(self, platform=None):
        """The address of a new object."""
        self._objects.append(ctypes.c_size_t(self.table if self.tables else 1))
        self._owners[ctypes.addressof(self._objects[-1])] = platform
        return ctypes.addressof(self._objects[-1])

    def _called(self, name, values):
        name = name.decode()
        arguments = values[: len(COMMANDS[name].arguments)]
        answer = self.respond(name, arguments) if self.respond else None
        if answer is None:
            answer = self._routine(name, arguments)
        if answer is None:
            self.calls.append((name, arguments))
        return answer or 0

    def _routine(self, name, arguments):
        """What any driver has to answer in order to be found and dispatched to."""
        if name in ("clIcdGetPlatformIDsKHR", "clGetPlatformIDs"):
            room, platforms, count = arguments
            if count:
                write(count, ctypes.c_uint32(len(self.platforms)))
            if platforms:
                write(platforms, (ctypes.c_size_t * room)(*self.platforms[:room]))
            return 0
        if "FunctionAddress" in name:
            wanted = ctypes.string_at(arguments[-1]).decode()
            self.extension_lookups.append((*arguments[:-1], wanted))
            return self.function(wanted) if self.tables or not wanted.startswith("clIcd") else 0
        if name.endswith("Info") and len(arguments) == 5:
            owner = bytes(ctypes.c_size_t(self._owners.get(arguments[0]) or self.platforms[0]))
            reply = {
                c.CL_PLATFORM_VERSION: b"OpenCL %d.%d recorder\0" % self.version,
                c.CL_PLATFORM_EXTENSIONS: b"cl_khr_icd\0" if self.tables else b"\0",
                c.CL_DEVICE_PLATFORM: owner,
                c.CL_EVENT_COMMAND_EXECUTION_STATUS: bytes(ctypes.c_int32(c.CL_COMPLETE)),
            }.get(arguments[1])
            if reply is not None:
                if arguments[3]:
                    ctypes.memmove(arguments[3], reply, len(reply))
                if arguments[4]:
                    write(arguments[4], ctypes.c_size_t(len(reply)))
                return 0
        return None
