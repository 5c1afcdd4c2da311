"""Where the members of a struct are."""

from __future__ import annotations

from collections.abc import Sequence

from .tree import Attributes
from .types import CField, CStruct, CType


def lay_out(struct: CStruct, members: Sequence[tuple[str, CType, Attributes]], own: Attributes, is_plain: bool) -> None:
    """Complete a struct. A member without a name is an anonymous struct. `is_plain`: no pragma or bit-field counts."""
    fields: dict[str, CField] = {}
    is_known, size, widest = is_plain, 0, 1
    for name, type_, attributes in members:
        alignment = _raised(1 if "packed" in own or "packed" in attributes else type_.alignment, attributes)
        offset = None
        if is_known and alignment and type_.size is not None:
            offset = 0 if struct.is_union else size + -size % alignment
            size, widest = max(size, offset + type_.size), max(widest, alignment)
        is_known = offset is not None
        if name:
            fields[name] = CField(type_, offset)
        elif isinstance(type_, CStruct):
            for inner, (kind, place) in (type_.fields or {}).items():
                fields[inner] = CField(kind, None if offset is None or place is None else offset + place)
    whole = _raised(widest, own) if is_known else None
    struct.complete(fields, size + -size % whole if whole else None, whole)


def _raised(alignment: int | None, attributes: Attributes) -> int | None:
    """An `aligned` without a number means what the device likes best."""
    for asked in attributes.get("aligned", [1]) or [None]:
        alignment = max(alignment, asked) if alignment and asked else None
    return alignment
