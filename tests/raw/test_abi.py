"""A C compiler holds our types, constants and prototypes to Khronos's headers."""

import ctypes
import math
import os
import re
import subprocess
from pathlib import Path

import pytest

from rawcl import c
from rawcl._generated.commands import COMMANDS, SLOTS
from tests.raw.prototypes import parameters, prototype
from tests.support import missing

pytestmark = pytest.mark.once

HEADERS = "cl cl_ext cl_gl cl_egl cl_icd cl_layer cl_d3d10 cl_d3d11 cl_dx9_media_sharing cl_va_api_media_sharing_intel"

# Stand-ins for the headers of Direct3D and VA-API, so that the commands which use their types can be checked.
FOREIGN_HEADERS = ["d3d9.h", "d3d10.h", "d3d10_1.h", "d3d11.h", "dxvahd.h", "wtypes.h", "d3d9types.h", "va/va.h"]
FOREIGN_TYPES = """
typedef unsigned UINT, D3DFORMAT, DXGI_FORMAT, VASurfaceID;
typedef void *HANDLE;
typedef struct { unsigned fields[8], reserved[4]; } VAImageFormat;
typedef struct opaque ID3D10Buffer, ID3D10Texture2D, ID3D10Texture3D, ID3D11Buffer, ID3D11Texture2D, ID3D11Texture3D,
    IDirect3DSurface9;
"""

# Provisional extensions change. The pattern for their names, and a name that the headers have if they are up to date.
REVISED = {
    r"clCommand\w+KHR|clUpdateMutable|cl_mutable_\w+_config|CL_STRUCTURE_TYPE_": "cl_command_buffer_update_type_khr",
    r"CL_(DEVICE_)?COMMAND_BUFFER_|CL_MUTABLE_": "CL_COMMAND_BUFFER_STATE_FINALIZED_KHR",
}

CONSTANTS = [name for name, value in vars(c).items() if name.startswith("CL_") and not callable(value)]
MACROS = [name for name, value in vars(c).items() if name.startswith("CL_") and callable(value)]
TYPES = [name for name, value in vars(c).items() if isinstance(value, type) and not re.match("cl[A-Z]", name)]


class Compiler:
    def __init__(self, gcc, include, folder):
        self.gcc, self.include, self.folder = gcc, include, folder
        (folder / "va").mkdir()
        for name in FOREIGN_HEADERS:
            (folder / name).touch()
        present = [name for name in HEADERS.split() if (include / "CL" / f"{name}.h").exists()]
        self.prelude = "\n".join(
            [
                "#define CL_TARGET_OPENCL_VERSION " + ("310" if "310" in self.version_header() else "300"),
                "#define CL_ENABLE_BETA_EXTENSIONS",
                "#define CL_USE_DEPRECATED_OPENCL_1_0_APIS",
                "#include <stddef.h>\n#include <stdint.h>\n#include <stdio.h>",
                FOREIGN_TYPES,
                *(f"#include <CL/{name}.h>" for name in present),
                "",
            ]
        )
        self.text = self.call(self.prelude, "-E", "-dD")
        self.words = set(re.findall(r"\w+", self.text))

    def version_header(self):
        return (self.include / "CL" / "cl_version.h").read_text()

    def call(self, source, *options):
        # Only the CL folder, since the rest of a conda prefix's headers could clash with the system's.
        if not (self.folder / "CL").exists():
            (self.folder / "CL").symlink_to(self.include / "CL")
        command = [self.gcc, "-w", f"-I{self.folder}", *options, "-x", "c", "-"]
        done = subprocess.run(command, input=source, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr[:3000]
        return done.stdout

    def run(self, statements):
        program = self.folder / "program"
        self.call(self.prelude + "int main(void) {\n" + "\n".join(statements) + "\nreturn 0; }", "-o", str(program))
        return subprocess.run([program], capture_output=True, text=True, check=True).stdout.splitlines()

    def false_among(self, claims):
        """The labels of the C expressions that are false."""
        return self.run(f'if (!({claim})) puts("{label}");' for label, claim in claims)

    def knows(self, name):
        outdated = any(re.match(pattern, name) and sign not in self.words for pattern, sign in REVISED.items())
        return not outdated and (name in self.words or f"{name}_fn" in self.words)


@pytest.fixture(scope="module")
def compiler(gcc, tmp_path_factory):
    include = Path(os.environ.get("RAWCL_TEST_HEADERS", "/usr/include")).resolve()
    if not (include / "CL" / "cl_icd.h").exists():
        missing(f"Khronos's headers are not in {include}: install them, or set RAWCL_TEST_HEADERS")
    return Compiler(gcc, include, tmp_path_factory.mktemp("abi"))


def agrees(text, kind):
    """A C expression that is true if a C type is passed and laid out as a ctypes type is."""
    if kind is None:
        return f"__builtin_types_compatible_p({text}, void)"
    value = f"(*(__typeof__({text})*)0)"
    claim = f"sizeof({text}) == {ctypes.sizeof(kind)} && _Alignof({text}) == {ctypes.alignment(kind)}"
    if issubclass(kind, ctypes.Structure | ctypes.Array):
        return claim
    if issubclass(kind, ctypes._Pointer):
        return f"{claim} && {agrees(f'__typeof__(*{value})', kind._type_)}"
    if issubclass(kind, ctypes.c_void_p | ctypes.c_char_p):
        return f"{claim} && __builtin_classify_type({value}) == 5"
    if issubclass(kind, ctypes.c_float | ctypes.c_double):
        return f"{claim} && __builtin_classify_type({value}) == 8"
    return f"{claim} && __builtin_classify_type({value}) == 1 && (({text})-1 < 0) == {int(kind(-1).value < 0)}"


def test_the_check_can_fail(compiler):
    wrong = [ctypes.c_int32, ctypes.c_uint64, ctypes.c_float]
    claims = [(kind.__name__, agrees("cl_uint", kind)) for kind in wrong]
    claims.append(("pointer", agrees("size_t*", ctypes.POINTER(ctypes.c_uint32))))
    assert len(compiler.false_among(claims)) == len(claims)


def test_prototypes(compiler):
    claims = []
    for name in filter(compiler.knows, COMMANDS):
        result, declared = prototype(name)
        ours = f"{result} ({', '.join(each.type for each in declared) or 'void'})"
        is_declared = re.search(rf"\b{name} ?\(", compiler.text)
        theirs = f"__typeof__({name})" if is_declared else f"__typeof__(*({name}_fn)0)"
        claims.append((name, f"__builtin_types_compatible_p({theirs}, {ours})"))
        claims.append((f"{name} result", agrees(result, COMMANDS[name].result)))
        for (text, parameter), kind in zip(declared, COMMANDS[name].arguments, strict=True):
            claims.append((f"{name} {parameter}", agrees(text, kind)))
            if "(*)" in text:
                kinds = getattr(c, f"{name}_{parameter}")._argtypes_
                for inner, kind in zip(parameters(text.removeprefix("void (*)(")[:-1]), kinds, strict=True):
                    claims.append((f"{name} {parameter} {inner.name}", agrees(inner.type, kind)))
    assert compiler.false_among(claims) == []
    assert len(claims) > 1200


def test_types_and_struct_layouts(compiler):
    claims = []
    # The table's length depends on the headers' version: test_dispatch_order checks it.
    for name in filter(compiler.knows, set(TYPES) - {"cl_icd_dispatch"}):
        kind = getattr(c, name)
        claims.append((name, agrees(name, kind)))
        for field, member in getattr(kind, "_fields_", ()):
            for inner, inner_kind in member._fields_ if issubclass(member, ctypes.Union) else [(field, member)]:
                offset = f"offsetof({name}, {inner}) == {getattr(kind, inner).offset}"
                claims.append(
                    (f"{name}.{inner}", f"{offset} && {agrees(f'__typeof__((({name}*)0)->{inner})', inner_kind)}")
                )
    assert compiler.false_among(claims) == []
    assert len(claims) > 150


def test_constants(compiler):
    names = list(filter(compiler.knows, CONSTANTS))
    statements = [
        f'if (__builtin_classify_type({name}) == 8) printf("%a\\n", (double)({name}));'
        f'else if (({name}) < 0) printf("%lld\\n", (long long)({name}));'
        f'else printf("%llu\\n", (unsigned long long)({name}));'
        for name in names
    ]
    differing = {}
    for name, line in zip(names, compiler.run(statements), strict=True):
        ours, theirs = getattr(c, name), int(line) if re.fullmatch(r"-?\d+", line) else float.fromhex(line)
        if name.startswith("CL_AVC_ME_SKIP_BLOCK"):
            theirs %= 1 << 32  # bit masks, which C shifts into the sign of an int
        if (ours != theirs or type(ours) is not type(theirs)) and not (math.isnan(ours) and math.isnan(theirs)):
            differing[name] = (ours, theirs)
    assert differing == {}
    assert len(names) > 1000


def test_macros(compiler):
    claims = []
    for name in filter(compiler.knows, MACROS):
        arguments = (3, 1025, 77) if "MAKE" in name else (0x12345678,)
        claims.append((name, f"{name}({', '.join(map(str, arguments))}) == {getattr(c, name)(*arguments)}"))
    assert compiler.false_among(claims) == []
    assert len(claims) == 8


def test_dispatch_order(compiler):
    body = re.search(r"struct _cl_icd_dispatch \{(.*?)\} cl_icd_dispatch;", compiler.text, re.DOTALL)[1]
    ours = [name for names in SLOTS.values() for name in names]
    known = [name for name in ours if re.search(rf"\b{name}\b", body)]
    claims = [(name, f"offsetof(cl_icd_dispatch, {name}) == {ours.index(name)} * sizeof(void*)") for name in known]
    claims.append(("length", f"sizeof(cl_icd_dispatch) == {len(known)} * sizeof(void*)"))
    assert compiler.false_among(claims) == []
    assert len(known) >= 149


def test_each_core_command_is_in_its_own_versions_part_of_the_table():
    for version, names in SLOTS.items():
        for name in names:
            if COMMANDS[name].core:
                assert "Introduced in OpenCL {}.{}.".format(*version) in getattr(c, name).__doc__
    assert {name for name, command in COMMANDS.items() if command.core} <= set().union(*SLOTS.values())


def test_the_headers_are_new_enough_for_everything(compiler):
    unchecked = [name for name in [*COMMANDS, *TYPES, *CONSTANTS] if not compiler.knows(name)]
    old = [
        name
        for name in unchecked
        if name in COMMANDS and re.search(r"in OpenCL (1|2|3\.0)", getattr(c, name).__doc__[:25])
    ]
    assert old == []
    if unchecked:
        print("\n".join(unchecked))
        counts = [sum(name in group for name in unchecked) for group in (COMMANDS, TYPES, CONSTANTS)]
        pytest.skip("too old to check {} commands, {} types and {} constants: -s lists them".format(*counts))
