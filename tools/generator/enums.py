"""Sorting constants into enums, and naming them."""

import keyword
import re
from dataclasses import dataclass, field

from .overrides import ENUM_NAMES, ENUM_PREFIXES, EXTRA_MEMBERS, GROUP_TYPES
from .registry import Registry, RegistryError

VENDORS = {"KHR", "EXT", "INTEL", "ARM", "IMG", "QCOM", "AMD", "NV", "APPLE"}


@dataclass
class Enum:
    name: str
    flags: bool
    members: dict[str, str] = field(default_factory=dict)


def collect_enums(registry: Registry) -> dict[str, Enum]:
    """The enums, by C type."""
    listed = [(c_type, names) for label, names in registry.groups for c_type in _types_of(registry, label)]
    listed += [(c_type, names) for c_type, replies in registry.queries.items() for names in replies.values()]
    enums: dict[str, Enum] = {}
    for c_type, constants in [*listed, *EXTRA_MEMBERS.items()]:
        for constant in constants:
            if "_RESERVED" in constant:
                continue
            if c_type not in enums:
                flags = c_type in registry.typedefs and registry.typedefs[c_type].base == "cl_bitfield"
                enums[c_type] = Enum(ENUM_NAMES.get(c_type) or _camel_case(c_type.split("_")[1:]), flags)
            member = _member_name(c_type, constant)
            if enums[c_type].members.setdefault(member, constant) != constant:
                raise RegistryError(f"two members of {c_type} would be named {member}: add it to ENUM_PREFIXES")
    return enums


def _types_of(registry: Registry, label: str) -> list[str]:
    for pattern, c_type in GROUP_TYPES.items():
        if re.search(pattern, label):
            return [c_type]
    return [word for word in label.split() if word in registry.typedefs and word not in ("cl_uint", "cl_bool")]


def _camel_case(words: list[str]) -> str:
    return "".join(word.title() for word in words)


def _member_name(c_type: str, constant: str) -> str:
    """Drop the leading words that the type's name has said already, but never the last one that means something."""
    words = constant.split("_")[1:]
    for said in ENUM_PREFIXES.get(c_type, c_type.upper()).split("_"):
        rest = words[1:]
        if words[0] == said and set(rest) - VENDORS and not rest[0][0].isdigit():
            words = rest
    name = _camel_case(words)
    return name + "_" if keyword.iskeyword(name) else name
