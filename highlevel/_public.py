"""The names of the package, but for OpenCLLink's. `highlevel` imports this at the first use of one."""

import typing as _typing

from ._build.reflection import (
    AccessQualifier as AccessQualifier,
    AddressQualifier as AddressQualifier,
    TypeQualifier as TypeQualifier,
)
from ._build.signature import ArgType as ArgType, KernelArg as KernelArg
from ._calls import pickling as _pickling  # noqa: F401  # It tells pickle how to send a function.
from ._calls.bound import Launch as Launch
from ._calls.function import Function as Function
from ._calls.graph import Graph as Graph, record as record
from ._calls.markers import local as local, out as out
from ._calls.outputs import Outputs as Outputs
from ._calls.program import Program as Program, prepare_program as prepare_program
from ._contexts.context import Context as Context, Stream as Stream
from ._contexts.selection import (
    available as available,
    current_context as current_context,
    current_device as current_device,
    synchronize as synchronize,
    use as use,
)
from ._data.image import Image as Image
from ._data.memory import Memory as Memory
from ._data.sampler import Sampler as Sampler
from ._driver.devices import (
    Device as Device,
    Platform as Platform,
    device_by_id as device_by_id,
    devices as devices,
    platforms as platforms,
)
from ._errors import (
    ArgumentError as ArgumentError,
    BoundsError as BoundsError,
    BuildError as BuildError,
    DeviceError as DeviceError,
    Error as Error,
    NoDeviceError as NoDeviceError,
    UnloadedError as UnloadedError,
)
from ._loading import kernel as kernel, load as load
from ._streams.event import Event as Event
from ._streams.profile import Profile as Profile, profile as profile
from ._values.declarations import Direction as Direction

if _typing.TYPE_CHECKING:  # `highlevel` imports it at its first use: concurrent.futures is slow to import.
    from ._streams.future import Future as Future
else:
    __all__ = sorted([name for name in dir() if name[0].isalpha()] + ["Future"])
