"""What a stray access does, and where its error arrives."""

import copy
import pickle
import threading
import time

import numpy as np
import pytest

import highlevel as hl
from highlevel._bounds import proof
from highlevel._driver import ownership
from tests.high.kernels import needs, same
from tests.streams.common import stalled

GATHER = """__kernel void gather(__global const int *table, __global const int *keys, __global int *found, int add) {
    int i = get_global_id(0);
    found[i] = table[keys[i]] + add;
}"""
POKE = "__kernel void poke(__global int *data, long at) { data[at] += 1; }"
TABLE, GOOD, BAD = (np.array(values, np.int32) for values in ([10, 20, 30], [2, 0], [1, 3]))


def on_device(keys):
    return hl.Memory.load(TABLE), hl.Memory.load(keys), hl.Memory.allocate(2, np.int32), 0


def builds_in(work):
    with hl.profile() as profile:
        work()
    return sum(record.kind == "build" for record in profile.records)


def test_the_message():
    with pytest.raises(hl.BoundsError) as caught:
        hl.load(GATHER)(TABLE, BAD, hl.out(2), 0, threads=2)
    assert isinstance(caught.value, hl.DeviceError) and isinstance(caught.value, IndexError)
    assert str(pickle.loads(pickle.dumps(caught.value))).splitlines() == [
        "gather read past the end of parameter 1 'table', at index 3 (byte offset 12); it has 3 elements (12 bytes)",
        "<source>:3: work-item 1",
    ]


def test_the_line_is_that_of_the_header_with_the_helper(tmp_path):
    (tmp_path / "help.h").write_text("\nvoid put(__global int *p, int i) {\n    p[i] = 1;\n}\n")
    (tmp_path / "main.cl").write_text(
        '#include "help.h"\n__kernel void k(__global int *a, __global int *b) { put(a, 0); put(b, -get_global_id(1)); }'
    )
    with pytest.raises(
        hl.BoundsError, match=r"before the start of parameter 2 'b', at index -1 .*\n.*help.h:3: work-item \(0, 1\)"
    ):
        hl.load(tmp_path / "main.cl")([0], [0], threads=(1, 2))


@pytest.mark.parametrize("at", [4, -1, 1 << 28, 1 << 40, -(1 << 40), (1 << 61) - 1])
def test_a_stray_write_far_outside_raises_and_the_next_call_works(at):
    poke, whole = hl.load(POKE).using(threads=1), hl.Memory.allocate(256, np.int32)
    with pytest.raises(hl.BoundsError, match=f"poke wrote .* 'data', at index {at} "):
        poke(whole[128:132], at).data.get()
    poke(whole[128:132], 3)
    same(whole.get(), np.arange(256) == 131)


def test_rounded_threads_are_named():
    fill, whole = (
        hl.load("__kernel void k(__global int *a) { a[get_global_id(0)] = 1; }"),
        hl.Memory.allocate(129, "i4"),
    )
    with pytest.raises(hl.BoundsError, match=r"100 were rounded up to 128 to fit the block 64\. Guard"):
        fill(whole[1:101], block=64).a.get()
    same(whole.get(), np.isin(np.arange(129), range(1, 101)))


def test_none_has_no_elements_and_a_stray_read_reveals_nothing(context):
    gather, secret = hl.load(GATHER), hl.Memory.load(np.arange(1, 257, dtype=np.int32))
    with pytest.raises(hl.BoundsError, match=r"'table', at index 2 .*it is None"):
        gather(None, GOOD[:1], hl.out(1), 0)
    found = gather(secret[:3], *on_device(BAD)[1:]).found
    with pytest.raises(hl.BoundsError):
        hl.synchronize()
    assert found.get().tolist() in ([2, 0], [2, 1])  # A zero, or the view's own first element.


def test_a_pointer_that_is_tested_may_be_none():
    function = hl.load("__kernel void k(__global int *a, __global int *b) { if (b) *b = 1; if (a != 0) *a = 2; }")
    assert builds_in(lambda: same(function([0], None).a, [2])) == 0


def test_calls_that_wait_raise_themselves(context):
    gather = hl.load(GATHER)
    for keys in (GOOD, GOOD, GOOD, BAD, GOOD, BAD, GOOD):  # From the third on, it takes the short way.
        if keys is GOOD:
            same(gather(TABLE, keys, hl.out(2), 1).found, [31, 11])
        else:
            with pytest.raises(hl.BoundsError):
                gather(TABLE, keys, hl.out(2), 1)
    hl.synchronize()


def test_each_future_has_its_own_fault(context):
    gather = hl.load(GATHER)
    futures = [gather.submit(TABLE, keys, hl.out(2), 0) for keys in (GOOD, BAD, GOOD)]
    hl.synchronize()
    assert [type(future.exception()) for future in futures] == [type(None), hl.BoundsError, type(None)]
    results = gather.starmap((TABLE, keys, hl.out(2), 0) for keys in (GOOD, BAD))
    same(next(results).found, [30, 10])
    with pytest.raises(hl.BoundsError):
        next(results)


def test_a_submit_with_checks_does_not_wait(context):
    gather = hl.load(GATHER)
    gather(*on_device(GOOD)).found.get()
    arguments = on_device(BAD)
    with stalled(context.stream):
        future = gather.submit(*arguments)
        assert not future.done()
    assert isinstance(future.exception(), hl.BoundsError)


def launched(gather, keys):
    return gather(*on_device(keys)).found


def bound(gather, keys):
    launch = gather.bind(*on_device(GOOD))
    launch(), launch()
    return copy.copy(launch.set(keys=hl.Memory.load(keys)))().found


def replayed(gather, keys):
    arguments = on_device(keys)
    with hl.record() as graph:
        gather(*arguments)
    graph(), graph(3)
    return arguments[2]


def profiled(gather, keys):
    with hl.profile():
        return launched(gather, keys)


@pytest.mark.parametrize("start", [launched, bound, replayed])
def test_the_next_wait_raises_once(start):
    gather = hl.load(GATHER)
    for wait in (hl.Memory.get, lambda _: hl.synchronize(), lambda found: found.fetch().result()):
        found = start(gather, BAD)
        with pytest.raises(hl.BoundsError, match="at index 3"):
            wait(found)
        same(start(gather, GOOD).get(), [30, 10])


def test_timed_launches_raise():
    gather = hl.load(GATHER)
    with pytest.raises(hl.BoundsError):
        gather.bind(*on_device(BAD)).time()
    with pytest.raises(hl.BoundsError):
        profiled(gather, BAD).get()


def test_only_a_wait_for_that_work_raises(context):
    gather, first, second = hl.load(GATHER), hl.Stream(), hl.Stream()
    with first:
        earlier = gather.submit(TABLE, GOOD, hl.out(2), 0)
        found = gather(*(kept := on_device(BAD))).found  # Memory that is reused would tie the streams together.
    same(earlier.result().found, [30, 10])
    with second:
        same(launched(gather, GOOD).get(), [30, 10])
        with pytest.raises(hl.BoundsError):
            found.get()
    assert kept[2] is found


def test_a_fault_is_kept_while_a_program_does_not_wait():
    gather, streams = hl.load(GATHER), [hl.Stream(), hl.Stream()]
    launches = [gather.bind(*on_device(keys)) for keys in (BAD, GOOD)]
    for turn in range(100):
        with streams[turn % 2]:
            launches[turn != 2]()
    with pytest.raises(hl.BoundsError):
        hl.synchronize()


def test_threads_get_their_own_faults():
    gather, raised = hl.load(GATHER), {}

    def work(keys):
        raised[keys is BAD] = 0
        for _ in range(50):
            try:
                gather(TABLE, keys, hl.out(2), 0)
            except hl.BoundsError:
                raised[keys is BAD] += 1

    threads = [threading.Thread(target=work, args=[keys]) for keys in (GOOD, BAD)]
    [thread.start() for thread in threads], [thread.join() for thread in threads]
    assert raised == {False: 0, True: 50}


def test_what_is_proven_needs_no_second_build_and_builds_are_few():
    poke = hl.load(POKE, device=hl.Context()).using(threads=1)  # No other test has made builds for it there.
    assert builds_in(lambda: [poke(np.zeros(size, np.int32), size - 1) for size in range(1, 9)]) == 0
    body = "".join(f"if (which == {n}) a[a[{n}]] = 0;" for n in range(8))
    many = hl.load(f"__kernel void k(__global int *a, int which) {{ {body} }}").using(threads=1)
    memory = hl.Memory.allocate(8, np.int32)
    assert builds_in(lambda: [many.bind(memory, which) for which in range(8)]) == 5


def test_a_value_that_no_index_depends_on_is_not_looked_at(monkeypatch):
    gather, (*memories, _) = hl.load(GATHER), on_device(GOOD)
    gather(*memories, 0)
    monkeypatch.setattr(type(gather._kernel), "plan", None)
    for add in range(1, 4):
        same(gather(*memories, add).found.get(), [30 + add, 10 + add])


def test_a_value_that_reaches_an_index_only_through_the_rounds_of_loops_is_looked_at():
    source = """__kernel void mark(__global int *out, int n, int is_on) {
        int count = 0, place = 0;
        for (int i = 0; i < n; i++) count++;
        for (int i = 0; i < count; i++) place++;
        if (is_on) out[place] = 1;
    }"""
    mark, whole = hl.load(source).using(threads=1), hl.Memory.allocate(64, np.int32)
    mark(whole[:8], 3, 1)
    with pytest.raises(hl.BoundsError, match="at index 50"):
        mark(whole[:8], 50, 1).out.get()
    assert not whole.get()[8:].any()


def test_unchecked_functions_run_the_source_as_it_is():
    whole = hl.Memory.load(np.arange(256, dtype=np.int32))
    functions = [hl.load(GATHER, checked=False), hl.kernel(GATHER, checked=False), hl.load(GATHER).using(checked=False)]
    functions += [hl.Program(GATHER, checked=False)["gather"]]
    for function in (*functions, *pickle.loads(pickle.dumps(functions))):
        same(function(whole[:3], *on_device(BAD)[1:]).found.get(), [1, 3])
    with pytest.raises(hl.BoundsError):
        functions[0].using(checked=True)(TABLE, BAD, hl.out(2), 0)
    with pytest.raises(hl.ArgumentError, match="checked is True or False"):
        hl.load(GATHER, checked="no")


def test_the_program_stays_the_users_own():
    program = hl.Program(GATHER)
    handle = int(program.handle)
    program["gather"](TABLE, GOOD, hl.out(2), 0)
    assert (program.source, int(program.handle)) == (GATHER, handle)
    assert list(hl.Program(program.binary)) == ["gather"]


def test_pointers_from_memory_are_listed():
    function = hl.load("""__kernel void k(__global int *a, __global int *b) {
        __global int *both[2] = {a, b};
        both[*a][0] = 5;
    }""")
    assert function.information["UncheckedAccesses"] == [
        "<source>:3: the pointer comes from memory, or from an integer"
    ]
    same(function([1], [0]).b, [5])


def test_a_kernel_that_does_not_build_with_checks_runs_as_it_is():
    function = hl.load("__kernel void k(__global int *a) { int highlevel = 1; a[a[0]] = highlevel; }")
    same(function([1, 0], threads=1).a, [1, 1])
    assert "does not build with checks" in function.information["UncheckedAccesses"][0]


def test_a_kernel_with_all_of_local_memory_runs():
    function = hl.load("__kernel void k(__global int *a, __local int *t) { t[*a] = 5; *a = t[*a]; }")
    count = (function.context.device.local_memory_size - function.information["LocalMemorySize"]) // 4
    same(function([3], hl.local(count)).a, [5])


def test_variables_of_a_program_are_not_split():
    source = "__global int total = 0; __kernel void k(__global int *a, int data) { a[data ? a[0] : 0] = ++total; }"
    try:
        function = hl.load(source, options="-cl-std=CL2.0")
    except hl.BuildError:
        needs(False, "variables at program scope")
    assert [function([0], data).a[0] for data in (0, 1, 0, 1)] == [1, 2, 3, 4]
    assert "its own variables" in function.information["UncheckedAccesses"][0]


FORMS = """
#pragma OPENCL FP_CONTRACT OFF
typedef struct __attribute__((packed)) { char tag; int items[2]; } packed;
typedef struct { int size; int2 step; } shape;
int later(__global int *p, int i);
inline int never_built(int i) { return i; }
static int collatz(int n) { for (int s = 0;; s++) { if (n == 1) return s; n = n % 2 ? 3 * n + 1 : n / 2; } }
__kernel void inner(__global int *a, int i) { a[i] = 1; }
__kernel void k(__global int *a, __constant shape *shapes, shape given, int which, int i) {
    #pragma OPENCL FP_CONTRACT OFF
    i += a[0];
    switch (which) {
    case 0: modf(1.5f, (__global float *)a + i); break;
    case 1: ((__global packed *)a)->items[i - 1] = 1; break;
    case 2: a[1] = later(a, i); return;
    case 3: inner(a, i); break;
    case 4: ((__global int2 *)a)[i / 2].y = 1; break;
    case 5: vstore_half2((float2)(1), i, (__global half *)a); break;
    case 6: { shape one = shapes[i - 7]; one.size += 1; a[1] = one.size; break; }
    case 7: a[given.size * given.step.y + i - 6] = 1; break;
    case 8: a[1] = collatz(a[i]); break;
    case 9:
        #pragma unroll
        for (int n = 0; n < 2; n++) a[i - n] += sizeof(a[99]) + (&a[99] != a);
    }
}
int later(__global int *p, int i) { return p[i]; }
"""


@pytest.mark.parametrize("which", range(10))
def test_each_form_of_access_is_checked(which):
    function, shape = hl.load(FORMS, "k", options="-w").using(threads=1), (2, (0, 3))
    data, shapes = np.arange(8, dtype=np.int32), np.zeros(1, function.arguments[1].dtype)
    same(function(data, shapes, shape, which, 7).a, function(data, shapes, shape, which, 7, checked=False).a)
    with pytest.raises(hl.BoundsError, match="past the end"):
        function(data, shapes, shape, which, 8)
    assert function.information["UncheckedAccesses"] == []


def test_a_group_that_waits_for_one_stray_reader_ends():
    search = hl.load("""__kernel void k(__global const int *a, __global int *out) {
        __local int is_found;
        int at = 0;
        do {
            barrier(CLK_LOCAL_MEM_FENCE);
            if (get_local_id(0) == 3) is_found = a[at] == 9;
            at++;
            barrier(CLK_LOCAL_MEM_FENCE);
        } while (!is_found);
        out[get_global_id(0)] = at;
    }""").using(threads=16, block=8)
    same(search([1, 2, 9], hl.out(16)).out, np.full(16, 3))
    with pytest.raises(hl.BoundsError, match=r"'a', at index 3 .*\n.*work-item (3|11)"):
        search([1, 2, 3], hl.out(16))


CHOICES = """
__global int *other(__global int *p, __global int *q, int first) { if (first) return p; return q + 1; }
void put(__global int *p, int i) { *(i + p) = 1; }
__kernel void k(__global int *a, __global int *b, __global const int *given) {
    int which = given[0], first = given[1], i = given[2];
    __global int *p = 0, *q = b, *t;
    switch (which) {
    case 0: (first ? a : b)[i] = 1; break;
    case 1: p = a; for (int n = first; n < 1; n++) { t = p; p = q; q = t; } put(p, i); break;
    case 2: atomic_inc(other(a, other(b, a, 1) - 1, first) + i); break;
    case 3: if (first) q = a; (p = &q[i])[0] = 1; break;
    case 4: p = first ? a : q; vstore2((int2)(1), 0, p++ + i - 1);
    }
}"""


@pytest.mark.parametrize("which", range(5))
def test_a_pointer_from_one_of_two_parameters_has_the_range_of_that_one(which):
    function, whole = hl.load(CHOICES).using(threads=1), hl.Memory.allocate(8, np.int32)
    for first, i in ((1, 3), (0, 7)):
        assert function(whole[:4], whole, [which, first, i]).b.get()[i] == 1
    for first, i, name in ((1, 4, "a"), (0, 8, "b")):
        with pytest.raises(hl.BoundsError, match=f"'{name}', at index {i} "):
            function(whole[:4], whole, [which, first, i]).b.get()


@pytest.mark.parametrize("threads", [None, 4])
def test_a_number_that_an_index_depends_on_is_planned_for_in_ranges(threads, monkeypatch):
    step = hl.load(
        "__kernel void k(__global int *a, int t) { if (get_global_id(0) < 4) a[t * 4 + get_global_id(0)]++; }"
    )
    rows, step, proofs = hl.Memory.allocate((1000, 4), np.int32), step.using(threads, block=4), []
    prove = proof.unproven
    monkeypatch.setattr(proof, "unproven", lambda *arguments: proofs.append(1) or prove(*arguments))
    order = [*range(1000), *range(999, -1, -1), *np.random.default_rng(0).permutation(1000)]
    for t in order:
        step(rows, t)
    assert len(proofs) < 100
    for t in (1000, -1, 1001):
        with pytest.raises(hl.BoundsError):
            step(rows, 500), step(rows, t).a.get()
    same(rows.get(), np.repeat(np.where(np.arange(1000) == 500, 6, 3), 4).reshape(1000, 4))


def test_every_kind_of_argument_follows_from_build_to_build(context):
    needs(context.device.supports_images, "images")
    function = hl.load("""__kernel void k(__global float *a, __read_only image2d_t image, sampler_t sampler,
                                          __local float *shared, float2 pair, int is_direct) {
        *shared = read_imagef(image, sampler, (int2)(0, 0)).x + pair.y;
        if (is_direct) a[1] += *shared; else a[(int)a[0]] += *shared;
    }""").using(threads=1)
    others = hl.Image.load(np.full((2, 2), 2, np.float32)), hl.Sampler(), hl.local(1), (0, 3)
    memories = [hl.Memory.allocate(2, np.float32, svm=svm) for svm in {False, context.device.supports_svm}]
    for memory in memories:
        memory.set([1, 0])
    for is_direct in (1, 0, 1, 0):
        for memory in memories:
            function(memory, *others, is_direct)
    assert all(memory.get().tolist() == [1, 20] for memory in memories)


def test_closing_a_context_raises_and_releases_all():
    hl.synchronize()
    before = ownership.live_count()
    with pytest.raises(hl.BoundsError), hl.Context():
        launch = hl.load(GATHER).bind(*on_device(BAD))
        launch()
    deadline = time.monotonic() + 20
    while ownership.live_count() > before and time.monotonic() < deadline:  # They go in the background.
        time.sleep(0.02)
    assert ownership.live_count() <= before


SUMS = """__kernel void k(__global const int *a, __global const INDEX *ends, __global int *out) {
    int sum = 0;
    for (INDEX at = ends[0]; at < ends[1]; at++) {
        if (at == 300) continue;
        if (a[at] < 0) break;
        sum += a[at];
    }
    *out = sum;
}"""


@pytest.mark.parametrize("index", ["int32", "uint32"])
def test_a_long_loop_is_whole_and_ends_soon_after_it_strays(context, index):
    function, values = hl.load(SUMS, defines={"INDEX": np.dtype(index)}).using(threads=1), np.arange(1000)
    for end in (0, 255, 256, 257, 512, 1000):
        assert function(values, [0, end], hl.out(1)).out[0] == values[:end].sum() - 300 * (end > 300)
    for stop in (255, 256, 600):
        stopping = np.where(values == stop, -1, values)
        assert function(stopping, [0, 5000], hl.out(1)).out[0] == values[:stop].sum() - 300 * (stop > 300)
    least, most = np.iinfo(index).min, np.iinfo(index).max
    for given, start, first in [
        (values, 0, 1000),
        (values, most - 9, most - 9),
        (None, 0, 0),
        (values, least, least or 1000),
    ]:
        with pytest.raises(hl.BoundsError, match=rf"read .* 'a', at index {first} \(byte offset {4 * first}\)"):
            function(given, [start, most], hl.out(1))


def test_an_access_that_is_never_proven_is_given_up_on_and_still_checked(monkeypatch):
    gather, tried, places = hl.load(GATHER + "\nvoid unused(void) {}"), [], proof.places
    monkeypatch.setattr(
        proof, "places", lambda launch, accesses: tried.append(len(accesses)) or places(launch, accesses)
    )
    for size in range(3, 30):
        same(gather(np.arange(size), GOOD, hl.out(2), 0).found, GOOD)
    assert (tried[0], tried[-1]) == (3, 2)
    with pytest.raises(hl.BoundsError, match="'table', at index 3"):
        gather([0, 1], BAD, hl.out(2), 0)
