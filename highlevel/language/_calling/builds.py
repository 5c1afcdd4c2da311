"""A translation's program in one context, and the errors that its checks report."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from typing import Any, NamedTuple

from ..._driver import quirks
from ..._errors import DeviceError
from ..._launch.checks import CheckedKernel, launch_numbers
from ..._launch.generated import GeneratedKernel, KernelSource
from ..._launch.geometry import Geometry, Options
from ..._streams.runtime import Runtime
from ...array._core.traits import Traits
from .._faults import RAISED
from .._lowering.atomics import EXTENSIONS, AtomicTraits
from .._lowering.kernels import DeviceNeeds, KernelText, KernelVariant, program_text, write
from .._translation import Translation
from .._tree import Doubt

_TALLY_BYTES, _TALLY_BYTES_IN_LOOPS = 16 << 10, 256 << 10


def needs_of(runtime: Runtime) -> DeviceNeeds:
    device, traits = runtime.device, runtime.part(Traits)
    loops = quirks.runs_loops_best(device) and not traits.gpu
    has_64_bits = set(EXTENSIONS) <= set(device.extensions)
    atomics = AtomicTraits(has_64_bits, quirks.takes_ptx(device), runtime.commands.sanitizes)
    tally_bytes = min(_TALLY_BYTES_IN_LOOPS if loops else _TALLY_BYTES, device.local_memory_size // 2)
    return DeviceNeeds(loops, atomics, traits.argument_bytes, tally_bytes)


class _Failures:
    """What a report needs in order to tell of a kernel's checks, as `Checks` does for OpenCL C."""

    def __init__(self, translation: Translation, checks: Sequence[Doubt]) -> None:
        self._checks, self._has_grid = checks, bool(translation.grid)
        used = [key[1] for key in translation.found.givens if key[0].endswith("_id")]
        self._axes = len(translation.found.steps) or max(used, default=-1) + 1
        self.number = next(launch_numbers)
        self.arguments = [struct.pack("Q", self.number)]

    def error(self, records: Sequence[Sequence[int]]) -> DeviceError:
        number, _, value, limit, *indices, _ = records[0]
        doubt, indices = self._checks[number - 1], indices[: self._axes]
        assert doubt.error
        message = doubt.message.format(value=value % (1 << 64) if limit < 0 else value, limit=limit)
        shown = indices[0] if len(indices) == 1 else f"({', '.join(map(str, indices))}{', ...' * (self._axes > 3)})"
        who = f", in {'step' if self._has_grid else 'work-item'} {shown}" if indices and indices[0] >= 0 else ""
        return RAISED[doubt.error](f"{doubt.line.kernel}: {message}{who}\n{doubt.line}")


class VariantKernel(GeneratedKernel):
    def __init__(self, runtime: Runtime, source: KernelSource, text: KernelText, translation: Translation) -> None:
        self.text, self.prints = text, translation.prints
        self.unslotted = 2 * bool(text.checks)
        self._failures: Any = _Failures(translation, text.checks) if text.checks else None
        super().__init__(runtime, source)

    def plan(self, options: Options) -> tuple[Geometry, Any]:
        return super().plan(options)[0], self._failures

    def with_checks(self, checks: Any) -> CheckedKernel:
        if None not in self.checked_kernels:
            self.checked_kernels[None] = CheckedKernel(self.runtime, self._create(), len(self.slots))
        return self.checked_kernels[None]


class BuildChoice(NamedTuple):
    """What a program depends on, beside its translation and its device."""

    units: frozenset[int]
    checked: bool
    options: str


class PythonBuild:
    """`doubts` are those that the quick kernel takes care of."""

    def __init__(
        self, runtime: Runtime, translation: Translation, choice: BuildChoice, doubts: frozenset[Doubt]
    ) -> None:
        self._runtime, self._translation, self._choice, self.doubts = runtime, translation, choice, doubts
        device, variants = needs_of(runtime), [KernelVariant("quick", doubts)]
        if translation.grid or doubts != translation.doubts:
            variants.append(KernelVariant("careful", translation.doubts))
        if translation.summed:
            variants.append(KernelVariant("tallying", doubts))
        self.texts = {one.name: write(translation, one, choice.units, choice.checked, device) for one in variants}
        self._has_lone_items = bool(translation.grid) and device.loops
        self._kernels: dict[str, VariantKernel] = {}

    def kernel(self, variant: str) -> VariantKernel:
        if variant not in self._kernels:
            runtime, text = self._runtime, self.texts[variant]
            options = f"{runtime.part(Traits).options} {self._choice.options}"
            program, lone_items = program_text(list(self.texts.values())), self._has_lone_items
            source = KernelSource(program, text.definition.name, self._translation.name, options, lone_items)
            self._kernels.setdefault(variant, VariantKernel(runtime, source, text, self._translation))
        return self._kernels[variant]
