"""The OpenCL C API, one to one. As in C, the caller keeps host data and callbacks alive."""

from ._generated.constants import *  # noqa: F403
from ._generated.functions import *  # noqa: F403
from ._generated.typedefs import *  # noqa: F403
