"""Calls every command that a driver has, with valid handles and plain values, whatever it then answers."""

import inspect
import re

import numpy as np

import rawcl
from rawcl import CL, c, check
from tests.raw.prototypes import COMMANDS, prototype

# Those that end the handles which the rest need, or that are a loader's to call.
LEFT_OUT = r"clRelease|.*Free|clTerminate|clIcd|cl(Init|Deinit)Layer|clUnload"


def sweep(cl):
    pixel = rawcl.ImageFormat(c.CL_RGBA, c.CL_FLOAT)
    shape = rawcl.ImageDescription(c.CL_MEM_OBJECT_IMAGE2D, 4, 4)
    kernel, buffer = cl.kernel(), cl.buffer(bytes(4096))
    cl.launch(kernel, [1], buffer, np.float32(1))
    event = check(CL.EnqueueMarkerWithWaitList(cl.queue, event=True))
    image = CL.CreateImage(cl.context, 0, pixel, shape)[1]
    svm = CL.SVMAlloc(cl.context, c.CL_MEM_READ_WRITE, 4096, 0)
    by_type = {
        "cl_platform_id": cl.platform,
        "cl_device_id": cl.device,
        "cl_context": cl.context,
        "cl_command_queue": cl.queue,
        "cl_mem": buffer,
        "cl_program": cl.program(),
        "cl_kernel": kernel,
        "cl_event": event,
        "cl_sampler": CL.CreateSampler(cl.context, False, c.CL_ADDRESS_NONE, c.CL_FILTER_NEAREST)[1],
        "cl_bool": True,
        "const char*": "scale",
        "const cl_image_format*": pixel,
        "const cl_image_desc*": shape,
    }
    by_name = {
        r"(\w+_)?image": image,
        r".*origin": (0, 0, 0),
        r"region": (1, 1, 1),
        r"buffer_create_info": (0, 16),
        r"global_work_size": [1],
        r"size|image_(width|height|depth)": 16,
        r"strings": "",
        r"binaries": [b"?"],
        r"options": "",
        r"svm_pointers": [svm],
        r"pfn_notify|user_func": lambda *arguments: None,
    }

    def value(text, parameter):
        for pattern, found in by_name.items():
            if re.fullmatch(pattern, parameter.name):
                return found
        if text in by_type:
            return by_type[text]
        if parameter.annotation.startswith("Sequence[HandleLike"):
            return [by_type.get(text.removeprefix("const ").removesuffix("*"))]
        if parameter.annotation.startswith(("Properties", "Sizes", "HandleLike")):
            return None
        if parameter.annotation.startswith("Data"):
            return np.zeros(4, np.uint32)
        return svm if parameter.annotation == "Address" else [] if parameter.annotation.startswith("Sequence") else 0

    for command in COMMANDS:
        if re.match(LEFT_OUT, command) or not rawcl.supports(cl.platform, command):
            continue
        print(command, flush=True)
        # Some commands replace an argument, and a kernel may well crash on a pointer to nowhere.
        check(CL.SetKernelArg(kernel, 0, buffer))
        method, declared = getattr(CL, command[2:]), {name: text for text, name in prototype(command)[1]}
        parameters = inspect.signature(method).parameters.values()
        needed = [
            each for each in parameters if each.default is each.empty or (each.name == "size" and "size" in declared)
        ]
        arguments = {each.name: value(declared[each.name], each) for each in needed}
        if command.startswith("clSetKernelExecInfo"):  # A NULL among a kernel's pointers is no valid one.
            arguments["param_value"] = np.array([svm], np.uintp)
        if "param_name" in arguments:
            for query in getattr(rawcl, method.__annotations__["param_name"].split()[0], [0]):
                method(**arguments | {"param_name": query})
        else:
            method(**arguments)
        CL.Finish(cl.queue)
    print("done")
