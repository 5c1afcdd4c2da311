"""The enums."""

import keyword

from . import opentk
from .enums import Enum
from .text import exports, module

_HEAD = """\
from typing import TYPE_CHECKING

from .._core.enum import make_at_first_use
from . import constants as c

if TYPE_CHECKING:
    from .._core.enum import OpenEnum, OpenFlag
else:
    from .._core.enum import EnumDraft as OpenEnum, FlagDraft as OpenFlag

"""


def enums(found: dict[str, Enum]) -> str:
    typed = [*found.items(), ("cl_command_queue_properties", opentk.queue_properties(found))]
    ordered = sorted(typed, key=lambda item: item[1].name)
    lines = _HEAD.splitlines()
    lines += exports(sorted([*(enum.name for _, enum in ordered), *opentk.ENUM_ALIASES]))
    for c_type, enum in ordered:
        summary = f"The values of {c_type}." if c_type.startswith("cl_") else f"The {c_type.replace('_', ' ')} values."
        lines += ["", "", f"class {enum.name}({'OpenFlag' if enum.flags else 'OpenEnum'}):", f'    """{summary}"""', ""]
        lines += [_member(*item) for item in enum.members.items()]
        # They come last, because a value prints under its first name.
        if added := opentk.members(enum):
            lines += ["", "    # OpenTK's spellings", *(_member(*item) for item in added.items())]
    lines += ["", "", *(f"{alias} = {name}" for alias, name in opentk.ENUM_ALIASES.items())]
    lines += ["", "make_at_first_use(globals())"]
    return module("The constants as enums, under OpenTK's names.", lines, ["# ruff: noqa: E501"])


def _member(name: str, value: str | int) -> str:
    target = f'vars()["{name}"]' if keyword.iskeyword(name) else name
    return f"    {target} = {value if isinstance(value, int) else f'c.{value}'}"
