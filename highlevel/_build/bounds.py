"""What keeps one kernel of a build inside its buffers: proofs for its launches, and private builds with checks."""

from __future__ import annotations

import functools
from typing import NamedTuple

from rawcl import CL, c

from .._bounds import proof
from .._bounds.accesses import Access, Arguments, Limit, Site, Survey
from .._bounds.counts import Count, Counter, CountQuestion
from .._bounds.following import survey
from .._codegen.ranges import TooHard
from .._contexts.programs import build_generated
from .._driver.commands import OUT_OF_MEMORY, failure, outs_of
from .._driver.ownership import Owned
from .._errors import BuildError, DeviceError
from .._source.lexing import Unreadable
from .._source.options import asks_for_opencl_2
from . import state
from .build import Build
from .compiler import create_kernel

_EXACT_BUILDS = 4  # of one kernel, each with just the checks that some launch needs. Later launches share.
_BUILDS_FOR_BLOCKS = 12
_TRIES = 16  # to prove an access that has never been proven. A proof that fails can take 0.1 s, for each new size.


class CheckedBuild(NamedTuple):
    """It has what `Rewritten` has, and what the driver says of it. `key` stands for its program."""

    key: object
    name: str
    sites: dict[int, Site]
    limits: list[Limit]
    max_block: int
    local_bytes: int


class KernelBounds:
    """All loads of a kernel share one. It does not keep their build alive. It is used under the context's lock."""

    def __init__(self, build: Build, name: str) -> None:
        self._runtime, self._name, self._flags = build.runtime, name, build.source.flags
        self._file = build.source.name
        self.survey: Survey | None = None
        self._gaps: dict[str, None] = {}
        self._builds: dict[tuple[frozenset[Access], object], CheckedBuild | None] = {}
        self._programs: dict[object, Owned] = {}
        # The arguments on whose values a count or a proof has depended, and all on which one could.
        self.watched = self._telling = frozenset[int]()
        try:
            self.survey = _survey_of(build, name)
        except Unreadable as error:
            self.note_gap(f"it cannot be followed, since {error}")
            return
        self.watched, self._telling = proof.telling_arguments(self.survey)
        self._gaps = {f"{self.survey.place_of(one)}: {one.obstacle}": None for one in self.survey.accesses if one.obstacle}
        self._checkable = frozenset(one for one in self.survey.accesses if not one.obstacle)
        self._never_proven, self._tries = self._checkable, 0
        if self._checkable and state.has_variables(build):
            self._checkable = frozenset()
            self.note_gap("what cannot be proven is not checked, since a second build would have its own variables")

    @property
    def gaps(self) -> list[str]:
        return list(self._gaps)

    def note_gap(self, reason: str) -> None:
        kernel = self.survey and self.survey.kernel.function
        place = "{}:{}".format(*self.survey.unit.reading.places[kernel.at]) if self.survey and kernel else self._file
        self._gaps[f"{place}: all of {self._name}: {reason}"] = None

    def count(self, question: CountQuestion, arguments: Arguments) -> Count:
        try:
            found = self._counter.count(question, _only(arguments, self.watched))
            if found != Count(question.by_shape) and self._telling - self.watched:
                if (better := self._counter.count(question, arguments)) != found:
                    self.watched, found = self._telling, better
        except (TooHard, RecursionError):
            return Count(question.by_shape if len(set(question.shapes.values())) <= 1 else None)
        return found

    def unproven(self, grid: proof.Grid, arguments: Arguments) -> frozenset[Access]:
        """The accesses that need a check, and can have one."""
        if self.survey is None or not self._checkable:
            return frozenset()
        hopeless = self._never_proven if self._tries >= _TRIES else frozenset()
        left = proof.unproven(self.survey, grid, _only(arguments, self.watched), hopeless) & self._checkable
        if left - hopeless and self._telling - self.watched:
            if (fewer := proof.unproven(self.survey, grid, _only(arguments, self._telling), hopeless) & left) != left:
                self.watched, left = self._telling, fewer
        self._never_proven, self._tries = self._never_proven & left, self._tries + 1
        return left

    def checked_build(self, accesses: frozenset[Access], block: tuple[int, ...] | None) -> CheckedBuild | None:
        """One with at least these checks, or None if that does not build. With a `block`, it is for that alone."""
        if (accesses, block) not in self._builds and len(self._builds) >= _EXACT_BUILDS:
            if len(self._builds) >= _BUILDS_FOR_BLOCKS and (self._checkable, block) not in self._builds:
                block = None
            wider = [has for (has, its_block), made in self._builds.items() if made and its_block == block and has >= accesses]
            accesses = min(wider, key=len, default=self._checkable)
        if (accesses, block) not in self._builds:
            self._builds[accesses, block] = self._build(accesses, block)
        return self._builds[accesses, block]

    def create_kernel(self, checked: CheckedBuild) -> Owned:
        return create_kernel(self._runtime, self._programs.get(checked.key) or self._runtime.refuse(), checked.name)

    def release(self) -> None:
        self._programs.clear()

    @functools.cached_property
    def _counter(self) -> Counter:
        assert self.survey
        return Counter(self.survey)

    def _build(self, accesses: frozenset[Access], block: tuple[int, ...] | None) -> CheckedBuild | None:
        from .._bounds.rewriting import rewrite  # Most programs never need it.

        assert self.survey
        runtime, device = self._runtime, self._runtime.device.handle
        options = " ".join([*(flag for flag in self._flags if flag != "-Werror"), "-w"])
        try:
            rewritten = rewrite(self.survey, accesses, runtime.device.type == "CPU" and not runtime.is_discrete, block)
            program, code = build_generated(runtime, rewritten.text, options, f"{self._name}, with checks")
        except (BuildError, DeviceError, RecursionError) as error:
            self.note_gap(f"it cannot be built with checks: {error}")
            return None
        if code:
            if code in OUT_OF_MEMORY:
                raise failure(code, f"building {self._name} with checks")
            log = CL.GetProgramBuildInfo(program.handle, device, c.CL_PROGRAM_BUILD_LOG)[1] or ""
            reason = next((line for line in log.splitlines() if "error" in line), code.name)
            self.note_gap(f"it does not build with checks ({reason[:200]})")
            return None
        try:
            kernel = create_kernel(runtime, program, rewritten.name)
        except DeviceError as error:
            if error.code in OUT_OF_MEMORY:
                raise
            self.note_gap(f"it does not build with checks ({error})")
            return None
        limits = [
            outs_of(CL.GetKernelWorkGroupInfo(kernel.handle, device, query), f"describing {self._name}")
            for query in (c.CL_KERNEL_WORK_GROUP_SIZE, c.CL_KERNEL_LOCAL_MEM_SIZE)
        ]
        self._programs[key := object()] = program
        return CheckedBuild(key, rewritten.name, rewritten.sites, rewritten.limits, *limits)


def bounds_of(build: Build, name: str) -> KernelBounds:
    if name not in build.bounds:
        made = KernelBounds(build, name)
        build.runtime.resources.add(made)
        build.bounds.setdefault(name, made)
    found: KernelBounds = build.bounds[name]
    return found


def _survey_of(build: Build, name: str) -> Survey:
    if not build.text:
        raise Unreadable("it is compiled already")
    if not build.scanned:
        raise Unreadable("only the compiler can find one of its headers")
    if build.outline is None:
        raise Unreadable("its source is not understood")
    return survey(build.outline.unit, name, asks_for_opencl_2(build.source.flags))


def _only(arguments: Arguments, watched: frozenset[int]) -> Arguments:
    """A proof must not see a value whose change would go unnoticed."""
    return arguments._replace(values={at: data for at, data in arguments.values.items() if at in watched})
