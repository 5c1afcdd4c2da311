"""Random programs over several streams give what NumPy gives in the program's order."""

import asyncio
import contextlib
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import highlevel as hl
import highlevel.array as xp
from highlevel._streams.queue import Queue
from tests.high.kernels import simulated

from .common import interrupted

pytestmark = pytest.mark.usefixtures("context")

# Each work-item reads, dawdles and then writes, so that work which wrongly runs beside it meets stale data.
SOURCE = """
uint dawdle(uint x, uint steps) { for (uint i = 0; i < steps; i++) x = x * 1664525u + (x >> 7) + i; return x; }
__kernel void mix(__global const uint *source, __global uint *target, uint k, uint steps, uint never) {
    size_t i = get_global_id(0);
    uint before = target[i], late = dawdle(before, steps) == never && never;
    target[i] = 3 * before + source[i + late] + k;
}
__kernel void idle(__global uint *junk, uint steps) { *junk = dawdle(*junk, steps); }
"""
THREADS, SIZE, LARGE = 8, 512, (1 << 19) + 512  # The large ones take a discrete GPU's transfer queues.


class Mismatch(AssertionError):
    pass


class Model:
    """Memory beside the arrays that it must equal. A piece is a view with its slice of such an array."""

    def __init__(self, seed):
        self.random, program = random.Random(seed), hl.Program(SOURCE)
        self.mix, self.idle = program["mix"].using(threads=THREADS, block=THREADS), program["idle"]
        self.streams = [hl.current_context().stream, hl.Stream(), hl.Stream()]
        self.junk = [hl.Memory.allocate(1, "u4") for _ in self.streams]
        self.slow = 20 if simulated() else 20_000
        self.memories, self.repeatable, self.promised = [], [], []
        for _ in range(3):
            self.load()

    def run(self, count):
        weights = {self.call: 8, self.set: 3, self.fill: 2, self.copy: 3, self.get: 2, self.fetch: 3, self.submit: 3}
        weights |= {self.load: 2, self.unload: 2, self.bind: 1, self.record: 1, self.repeat: 4, self.with_host: 2}
        weights |= {self.lend: 0.3, self.upload: 1, self.fused: 3, self.record_in_task: 0.5, self.interrupt: 1}
        for _ in range(count):
            index = self.random.randrange(len(self.streams))
            with self.streams[index], hl.profile() if self.random.random() < 0.03 else contextlib.nullcontext():
                if self.random.random() < 0.3:
                    self.idle(self.junk[index], 20 * self.slow)
                self.random.choices(list(weights), list(weights.values()))[0]()
        for future, expected in self.promised:
            result = future.result()
            self.expect(result if isinstance(result, np.ndarray) else result.target, expected)
        for memory, array in self.memories:
            self.expect(memory.get(), array)

    def expect(self, actual, expected):
        if not np.array_equal(actual, expected):
            raise Mismatch(f"wrong at {np.flatnonzero(actual != expected)[:8]}")

    def data(self, size):
        return np.arange(size, dtype="u4") * 7 + np.uint32(self.random.getrandbits(31))

    def piece(self, size=None, other_than=None):
        memory, array = self.random.choice([pair for pair in self.memories if pair[1] is not other_than])
        if size is None and self.random.random() < 0.5:
            return memory, array[:]
        start = self.random.choice([0, 0, 0, 1, 3, 128, 256])
        end = start + size if size else self.random.choice([start + THREADS, len(array)])
        return memory[start:end], array[start:end]

    def pair(self):
        target = self.piece()
        return self.piece(other_than=target[1].base), target

    def launch(self, how):
        """Make a launch with `how`, and give what it does to the model."""
        (source, read), (target, written) = self.pair()
        k = self.random.randrange(100)
        made = how(source, target, k, self.random.choice([0, self.slow]), 0)

        def effect():
            written[:THREADS] = 3 * written[:THREADS] + read[:THREADS] + k

        return made, effect, [read.base, written.base]

    def load(self):
        size = LARGE if self.random.random() < (0 if simulated() else 0.25) else SIZE
        array = self.data(size) if self.random.random() < 0.6 else np.zeros(size, "u4")
        if size == SIZE and hl.current_device().supports_svm and self.random.random() < 0.4:
            memory = hl.Memory.allocate(size, "u4", svm=True).set(array)  # Its views reach a kernel as addresses.
        else:
            memory = hl.Memory.load(array) if array.any() else hl.Memory.allocate(size, "u4")
        self.memories.append((memory, array))

    def unload(self):
        memory, array = self.memories.pop(self.random.randrange(len(self.memories)))
        self.promised.append((memory.fetch(), array.copy()))
        self.repeatable = [entry for entry in self.repeatable if not any(used is array for used in entry[2])]
        if self.random.random() < 0.5:
            memory.unload()
        del memory
        self.load()  # It is likely to get the block that has just been given up.

    def call(self):
        self.launch(self.mix)[1]()

    def bind(self):
        self.repeatable.append(self.launch(self.mix.bind))

    def record(self):
        with hl.record() as graph:
            steps = [self.launch(self.mix) for _ in range(self.random.randrange(1, 4))]
        effects = [effect for _, effect, _ in steps] * 2
        used = [array for *_, arrays in steps for array in arrays]
        self.repeatable.append((lambda: graph(times=2), lambda: [effect() for effect in effects], used))

    def record_in_task(self):
        async def step():
            return self.launch(self.mix)

        async def main():
            with hl.record() as graph:
                (made,) = await asyncio.gather(step())
            return graph, *made[1:]

        self.repeatable.append(asyncio.run(main()))

    def fused(self):
        """Array updates that are put off, with other work between them, some of it in other threads and tasks."""
        others = [self.call, self.set, self.fill, self.copy, self.fetch, self.repeat, self.unload, self.record]

        def in_thread(action):
            with self.random.choice(self.streams):
                action()

        async def in_task(action):
            action()

        @xp.fuse
        def function():
            results = []
            for _ in range(self.random.randrange(1, 4)):
                (source, read), (target, written) = self.piece(THREADS), self.piece(THREADS)
                results.append((xp.asarray(target) + xp.asarray(source), written + read))
                if self.random.random() < 0.7:
                    xp.asarray(target)[...] = results[-1][0]
                    written[:] = results[-1][1]
                action, where = self.random.choice([*others, self.get]), self.random.randrange(3)
                if where == 0:
                    with ThreadPoolExecutor(1) as pool:
                        pool.submit(in_thread, action).result()
                elif where == 1:
                    asyncio.run(in_task(action))
                else:
                    action()
            return results

        for result, expected in function():
            self.expect(result.get(), expected)

    def interrupt(self):
        """A Ctrl-C at some point of a block. Only its own memory may then be in doubt."""
        (source, read), target = self.piece(THREADS), xp.asarray(self.data(THREADS))
        x, results = xp.asarray(source), []

        def record():
            with self.random.choice(self.streams), hl.record():
                self.mix(source, target, 0, 0, 0)

        job = self.random.choice([record, xp.fuse(lambda: results.append(x + x))])
        interrupted(job, self.random.randrange(150))
        for result in results:
            self.promised.append((result.fetch(), read + read))

    def repeat(self):
        for action, effect, _ in self.random.sample(self.repeatable, min(len(self.repeatable), 1)):
            action()
            effect()

    def set(self):
        view, array = self.piece()
        array[:] = self.data(len(array))
        view.set(array)

    def upload(self):
        self.piece()[0].copy_to_device()

    def fill(self):
        view, array = self.piece()
        array[:] = value = self.random.randrange(3)
        view.fill(value)

    def copy(self):
        (source, read), (target, written) = self.piece(200), self.piece(200)
        written[:] = read.copy()
        target.set(source.copy() if self.random.random() < 0.3 else source)

    def get(self):
        view, array = self.piece()
        self.expect(view.get(), array)

    def fetch(self):
        view, array = self.piece()
        self.promised.append((view.fetch(), array.copy()))

    def lend(self):
        assert self.random.choice(self.memories)[0].handle

    def submit(self):
        (source, read), data = self.piece(), self.data(SIZE if simulated() else self.random.choice([SIZE, LARGE]))
        future = self.mix.submit(source, data, 1, self.slow, 0)
        data[:THREADS] = 3 * data[:THREADS] + read[:THREADS] + 1
        self.promised.append((future, data))

    def with_host(self):
        (target, written), data = self.piece(), self.data(THREADS)
        self.mix(data, target, 0, self.slow, 0)
        written[:THREADS] = 3 * written[:THREADS] + data
        data[:] = 0


@pytest.mark.sweep("*-[01]")
@pytest.mark.parametrize("seed", range(8))
def test_results_are_those_of_the_programs_order(seed):
    Model(seed).run(100 if simulated() else 250)


def test_the_model_notices_when_streams_are_not_ordered(monkeypatch):
    if simulated():
        pytest.skip("Oclgrind would report the races itself, and CI counts its reports")
    if hl.current_device().platform.name == "rusticl":
        pytest.skip("rusticl orders the commands of different queues by their memory")
    monkeypatch.setattr(Queue, "follow", lambda self, event: None)
    with pytest.raises(Mismatch):
        for seed in range(8):
            Model(seed).run(250)
