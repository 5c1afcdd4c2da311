"""The ctypes spelling of C types."""

from .overrides import FOREIGN_TYPES, HANDLES, MEMORY_KINDS, STRUCT_NAMES
from .registry import Registry, RegistryError, Variable

PRIMITIVES = {
    "char": "c_char",
    "unsigned char": "c_ubyte",
    "int": "c_int",
    "unsigned int": "c_uint",
    "float": "c_float",
    "double": "c_double",
    "size_t": "c_size_t",
    "intptr_t": "c_ssize_t",
    **{f"{sign}int{bits}_t": f"c_{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)},
}
CTYPES_NAMES = [*PRIMITIVES.values(), "POINTER", "Union", "c_char_p", "c_void_p"]
OBJECT_NAMES = [*(name for name, _ in HANDLES.values()), *MEMORY_KINDS, *STRUCT_NAMES.values()]


def ctype(registry: Registry, variable: Variable) -> str:
    """The expression for a variable's type."""
    base, pointers = variable.base, variable.pointers
    if base == "void" and not pointers:
        return "None"
    # ctypes would refuse None for a callback, and the usual arrays of pointers for a void**.
    if pointers and is_opaque(registry, base):
        return "c_void_p"
    if pointers and base == "char":
        base, pointers = "c_char_p", pointers - 1
    else:
        base = named(registry, base)
    if variable.length:
        base = f"{base} * {variable.length}"
    return "POINTER(" * pointers + base + ")" * pointers


def named(registry: Registry, name: str) -> str:
    """The expression for the type of that name."""
    if name in registry.typedefs or name in registry.handles or name in registry.structs:
        return name
    spelling = PRIMITIVES.get(name) or FOREIGN_TYPES.get(name)
    if not spelling:
        raise RegistryError(f"unknown type {name}: add it to FOREIGN_TYPES")
    return spelling


def is_opaque(registry: Registry, name: str) -> bool:
    """Whether a pointer to this type is just an address."""
    if name in registry.typedefs:
        typedef = registry.typedefs[name]
        return not typedef.pointers and is_opaque(registry, typedef.base)
    return name in ("void", "unsigned char") or name.startswith("struct ") or FOREIGN_TYPES.get(name, "") is None


def is_address(registry: Registry, name: str) -> bool:
    """Whether this type is a pointer, other than a handle, under another name."""
    return FOREIGN_TYPES.get(name) == "c_void_p" or (name in registry.typedefs and registry.typedefs[name].pointers > 0)


def python_class(name: str) -> str:
    """The class of a handle or a struct."""
    return HANDLES[name][0] if name in HANDLES else STRUCT_NAMES.get(name, name)


def type_names(registry: Registry) -> list[str]:
    return [*registry.typedefs, *registry.handles, *registry.structs]
