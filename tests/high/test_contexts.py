import os
import threading
import time

import numpy as np
import pytest

import highlevel as hl
import rawcl
from highlevel._driver import ownership
from highlevel._streams import service
from highlevel._streams.marks import Mark
from rawcl import CL, c, check
from tests.support import missing, output_of

from .kernels import ADD, needs_the_search, same


def test_platforms_and_devices():
    device = hl.current_device()
    assert hl.available()
    assert device in hl.devices()
    assert device in device.platform.devices
    assert device.platform in hl.platforms()
    assert hl.device_by_id(device.handle) is hl.device_by_id(int(device.handle)) is device
    assert device.name == check(CL.GetDeviceInfo(device.handle, c.CL_DEVICE_NAME)).strip()
    assert device.information["Vendor"].strip() == device.vendor
    assert device.platform.information["Name"] == device.platform.name
    with pytest.raises(hl.NoDeviceError):
        hl.device_by_id(12345)


def test_selectors():
    needs_the_search()
    device = hl.current_device()
    indices = f"{hl.platforms().index(device.platform)}:{device.platform.devices.index(device)}"
    for selector in (device, indices, device.name.upper(), device.platform.name[1:]):
        assert hl.Memory.allocate(1, int, device=selector).information["Device"] is device
    assert hl.Context(device.type.lower()).device.type == device.type
    for selector in ("no such thing", "99:0", "0:99", "", 0):
        with pytest.raises(hl.NoDeviceError):
            hl.load(ADD, device=selector)


def test_what_decides(monkeypatch):
    needs_the_search()
    named, entered, used = hl.Context(), hl.Context(), hl.Context()
    monkeypatch.setenv("HIGHLEVEL_DEVICE", "no such thing")
    assert not hl.available()
    with pytest.raises(hl.NoDeviceError, match="HIGHLEVEL_DEVICE"):
        hl.load(ADD)
    hl.use(used)
    try:
        with entered:
            made = [hl.Memory.allocate(1, int, device=named), hl.Memory.allocate(1, int)]
            other = threading.Thread(target=lambda: made.append(hl.Memory.allocate(1, int)))
            other.start()
            other.join()
            assert [context.memories for context in (named, entered, used)] == [[memory] for memory in made]
    finally:
        hl.use(None)


def test_a_context_lists_what_it_owns_without_keeping_it_alive(context):
    add, memory = hl.load(ADD), hl.Memory.allocate(1024, "f4")
    view = memory[:10]
    add(memory, memory, 1)
    assert (len(context.programs), context.memories, context.memory_usage) == (1, [memory, view], 4096)
    del memory, view
    assert (context.memories, context.memory_usage) == ([], 0)
    del add
    assert context.programs == []


def test_closing_releases_everything():
    before = set(ownership._live)  # Those that earlier tests have dropped may go at any time.
    with hl.Context() as context:
        program, memory = hl.Program(ADD), hl.Memory.allocate(2048, "f4")
        add, view = program["add"], memory[1024:]
        launch = add.bind(view, view, 1)
        launch.time()
        add(memory, memory, 1)
        result = [add(np.ones(1), np.full(1, 2), 1).b for _ in range(3)][-1]
    assert set(ownership._live) <= before
    same(result, [3])
    uses = [memory.get, launch, lambda: add(memory, memory, 1), lambda: add([1], [2], 1), lambda: program.binary]
    uses.append(lambda: add(np.ones(1), np.full(1, 2), 1))
    for use in [*uses, lambda: context.handle, lambda: hl.load(ADD, device=context), context.__enter__]:
        with pytest.raises(hl.UnloadedError, match="closed"):
            use()
    context.close()


def test_the_service_holds_no_handle_when_a_close_returns(monkeypatch):
    before = set(ownership._live)
    with hl.Context() as context:
        runtime, poll, finish = context._runtime, Mark._poll, context._runtime.finish

        def slow_poll(mark):
            held = mark._pending()
            time.sleep(0.3 if held and threading.current_thread().name == "highlevel service" else 0)
            return poll(mark)

        def slow_finish():
            service.remind(runtime)
            time.sleep(0.05)
            finish()

        monkeypatch.setattr(Mark, "_poll", slow_poll)
        monkeypatch.setattr(runtime, "finish", slow_finish)
    assert set(ownership._live) <= before


def test_adopting_handles_takes_and_gives_back_one_reference():
    device = hl.current_device().handle
    handle = check(CL.CreateContext(None, [device]))
    queue = check(CL.CreateCommandQueue(handle, device, 0))
    with hl.Context.from_handles(int(handle), int(queue)) as context:
        assert (context.handle, context.queue, context.device) == (handle, queue, hl.current_device())
        assert check(CL.GetCommandQueueInfo(queue, c.CL_QUEUE_REFERENCE_COUNT)) == 2
    assert CL.Finish(queue) == rawcl.CLResultCode.Success
    with hl.Context.from_handles(handle, queue):
        same(hl.load(ADD)([1], [2], 1).b, [3])
    with hl.Context() as other, pytest.raises(hl.ArgumentError, match="another context"):
        hl.Context.from_handles(other.handle, queue)
    with pytest.raises(hl.ArgumentError, match="handle"):
        hl.Context.from_handles(0, queue)
    code, unordered = CL.CreateCommandQueue(handle, device, c.CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
    if not code:
        with pytest.raises(hl.ArgumentError, match="out-of-order"):
            hl.Context.from_handles(handle, unordered)
        check(CL.ReleaseCommandQueue(unordered))
    check(CL.ReleaseCommandQueue(queue))
    check(CL.ReleaseContext(handle))


@pytest.mark.once
def test_two_drivers_in_one_process():
    others = os.environ.get("RAWCL_TEST_OTHER_DRIVERS") or missing("RAWCL_TEST_OTHER_DRIVERS names no second driver")
    script = f"""
        import highlevel as hl
        first, second = hl.devices()[:2]
        here, there = (hl.load({ADD!r}, device=device) for device in (first, second))
        total = here([1], hl.Memory.load([2], "f4", device=first), 1).b
        print(there([4], hl.Memory.allocate(1, "f4", device=second).set(total), 1).b.get())
    """
    drivers = os.pathsep.join([hl.OpenCLLinkLibraryPath(), others])
    assert output_of(script, env={"RAWCL_DRIVERS": drivers}) == "[7.]\n"
