"""Intel's GPU driver notices a hung kernel only inside clWaitForEvents, which then marks the event as aborted."""

import concurrent.futures
import signal
import threading

import pytest

import highlevel as hl
from highlevel._driver import hangs, quirks
from rawcl import CLResultCode
from tests.high.kernels import same, simulated
from tests.streams.common import INCREMENT, eventually, stalled

ABORTED = -777  # that driver's status for such an event


@pytest.fixture
def watched(monkeypatch):
    if simulated():
        pytest.skip("the simulator has its own way to wait")
    monkeypatch.setattr(quirks, "hides_hangs", lambda device: True)
    with hl.Context() as context:
        yield context


def test_the_driver_is_known_by_its_name_and_type(monkeypatch):
    device = hl.current_device()
    monkeypatch.setattr(device.platform, "name", "Intel(R) OpenCL Graphics")
    for kind in ("CPU", "GPU"):
        with monkeypatch.context() as patch:
            patch.setattr(device, "type", kind)
            assert quirks.hides_hangs(device) == (kind == "GPU")


def unattended_future(memory, stream):
    future = hl.load(INCREMENT).submit(memory)
    concurrent.futures.wait([future])  # Only the service looks at the device meanwhile.
    future.result()


def polled_event(memory, stream):
    event = stream.mark()
    eventually(event.done)
    event.wait()


@pytest.mark.parametrize("marks_the_event", [True, False])
@pytest.mark.parametrize("wait", [lambda memory, stream: memory.get(), unattended_future, polled_event])
def test_a_hang_is_reported(watched, monkeypatch, wait, marks_the_event):
    monkeypatch.setattr(hangs, "_PATIENCE_SECONDS", 0.01)
    commands, aborted = watched._runtime.commands, []
    memory, ask = hl.load(INCREMENT)(hl.Memory.allocate(1, "i4")).a, commands.event_info
    hl.synchronize()

    def wait_in_driver(count, events):
        aborted.extend([events] * marks_the_event)
        return CLResultCode.ExecStatusErrorForEventsInWaitList

    with stalled(watched.stream), monkeypatch.context() as patch:
        patch.setattr(commands, "wait", wait_in_driver)
        patch.setattr(commands, "event_info", lambda *arguments: ABORTED if aborted else ask(*arguments))
        with pytest.raises(hl.DeviceError, match="running a kernel"):
            wait(memory, watched.stream)
    eventually(lambda: not commands._watched)
    commands._failure = 0  # This device has not really hung, and its context is to be closed in good order.


def test_a_short_wait_takes_no_thread(watched, monkeypatch):
    started = []
    monkeypatch.setattr(hangs, "_PATIENCE_SECONDS", 3600)
    monkeypatch.setattr(hangs, "in_background", started.append)
    same(hl.load(INCREMENT)(hl.Memory.allocate(1, "i4")).a.get(), [1])
    assert not started


def test_ctrl_c_ends_a_wait_that_is_watched(watched, monkeypatch):
    monkeypatch.setattr(hangs, "_PATIENCE_SECONDS", 0)
    memory, commands = hl.load(INCREMENT)(hl.Memory.allocate(1, "i4")).a, watched._runtime.commands
    hl.synchronize()
    eventually(lambda: not commands._watched)
    interrupter = threading.Timer(
        0.05, lambda: eventually(lambda: commands._watched) and signal.raise_signal(signal.SIGINT)
    )
    with stalled(watched.stream), pytest.raises(KeyboardInterrupt):
        interrupter.start()
        memory.get()
    same(memory.get(), [1])
