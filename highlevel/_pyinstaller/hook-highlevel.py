"""The modules that are imported by name, the kernels, and the sources that kernels in Python are compiled from."""

import re
from pathlib import Path
from typing import Any

from PyInstaller.utils.hooks import collect_data_files, collect_submodules

_TOOLS = ("highlevel.__main__", "highlevel._cli", "highlevel._pyinstaller", "highlevel.testing")
_HAS_KERNELS = re.compile(rb"highlevel(\.| import .*)(language|numba)|@\w+\.kernel\b|\b(vectorize|ufunc)\b")

hiddenimports = collect_submodules("highlevel", filter=lambda name: not name.startswith(_TOOLS))
excludedimports = ["IPython", "pytest"]
datas = collect_data_files(
    "highlevel", includes=["**/*.cl", "numba/_cuda.py", "numba/_random.py"], include_py_files=True
)


def hook(hook_api: Any) -> None:
    """A frozen program has only bytecode. So add the text of each module that imports us and seems to have kernels."""
    for node in hook_api.module_graph.iter_graph():
        file, name = Path(str(node.filename)), str(node.identifier)
        if file.suffix == ".py" and file.is_file() and name.partition(".")[0] != "highlevel":
            text = file.read_bytes()
            if b"highlevel" in text and _HAS_KERNELS.search(text):
                folders = (
                    []
                    if type(node).__name__ == "Script"
                    else name.split(".")[: None if file.stem == "__init__" else -1]
                )
                hook_api.add_datas([(str(file), "/".join(folders) or ".")])
