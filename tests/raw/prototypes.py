"""The C prototypes that the docstrings give. test_abi.py holds them to Khronos's headers."""

import re
from typing import NamedTuple

from rawcl import c

COMMANDS = [name for name in vars(c) if re.fullmatch(r"cl[A-Z]\w+", name) and not isinstance(getattr(c, name), type)]


class Declared(NamedTuple):
    type: str
    name: str


def prototype(command):
    """The result's type, and the parameters."""
    text = " ".join(getattr(c, command).__doc__.split("\n\n")[1].split())
    result, inside = re.fullmatch(rf"(.*) {command}\((.*)\)", text).groups()
    return result, parameters(inside)


def parameters(text):
    declared = []
    for part in [] if text == "void" else re.findall(r"(?:[^,(]|\([^)]*\))+", text):
        if match := re.fullmatch(r"void \(CL_CALLBACK\* (\w+)\)(.*)", part.strip()):
            declared.append(Declared(f"void (*){match[2]}", match[1]))
        else:
            kind, name, brackets = re.fullmatch(r"(.*\*|.* )(?: ?(\w+))?(\[\])?", part.strip()).groups()
            declared.append(Declared(kind.strip() + ("*" if brackets else ""), name))
    return declared
