"""Enums that keep a value which the registry does not know, since drivers are newer than registries."""

import enum
from typing import Any


class OpenEnum(enum.IntEnum):
    @classmethod
    def _missing_(cls, value: object) -> Any:
        if not isinstance(value, int):
            return None
        member = int.__new__(cls, value)
        member._name_ = f"Unknown({value:#x})" if value > 0 else f"Unknown({value})"
        member._value_ = value
        return member

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        # By value: an unknown member cannot be found again by its name.
        return type(self), (int(self),)


class OpenFlag(enum.IntFlag):
    """IntFlag keeps unknown bits as it is."""
