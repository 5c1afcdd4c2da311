import difflib
import functools
import http.server
import os
import re
import threading
from pathlib import Path

import pytest

from rawcl import c
from tests.support import ROOT, missing, run_command
from tools.generator import generate
from tools.generator.pinned import read_registry
from tools.generator.registry import RegistryError

pytestmark = pytest.mark.once

GENERATED = ROOT / "rawcl" / "_generated"


@pytest.fixture(scope="module")
def registry():
    path = Path(os.environ.get("RAWCL_REGISTRY") or ROOT.parent / "shared" / "registry" / "cl.xml")
    return path if path.is_file() else missing("the registry is not at hand: set RAWCL_REGISTRY to the path of cl.xml")


def files_in(folder):
    return {path.name: path.read_text(encoding="utf-8") for path in folder.glob("*.py")}


def test_the_committed_files_are_what_the_generator_writes(registry):
    committed, fresh = files_in(GENERATED), generate(read_registry(str(registry)))
    assert committed.keys() == fresh.keys()
    for name in fresh:
        if committed[name] != fresh[name]:
            difference = difflib.unified_diff(committed[name].splitlines(), fresh[name].splitlines(), name, "fresh")
            pytest.fail("run python -m tools.generator\n" + "\n".join(list(difference)[:60]))


def test_the_command_downloads_and_is_deterministic(registry, tmp_path):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=registry.parent)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/{registry.name}"
        env = {"PYTHONHASHSEED": 12345, "no_proxy": "127.0.0.1"}
        done = run_command("-m", "tools.generator", url, "--output", tmp_path, env=env)
        server.shutdown()
    assert done.returncode == 0, done.stderr
    assert files_in(tmp_path) == files_in(GENERATED)


@pytest.mark.parametrize(("content", "message"), [("<registry/>", "not the pinned"), (None, "cannot read")])
def test_another_file_is_refused(tmp_path, content, message):
    if content:
        (tmp_path / "cl.xml").write_text(content)
    done = run_command("-m", "tools.generator", tmp_path / "cl.xml", "--output", tmp_path / "out")
    assert (done.returncode, message in done.stderr, "Traceback" in done.stderr) == (1, True, False)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("parameter", "message"),
    [
        ("<type>cl_uint</type>* <name>mystery</name>", "clNew: no rule tells what `cl_uint. mystery` is for"),
        ("<type>VkDevice</type> <name>device</name>", "unknown type VkDevice"),
    ],
)
def test_what_no_rule_covers_stops_the_generator(registry, parameter, message):
    command = f"<command><proto><type>cl_int</type> <name>clNew</name></proto><param>{parameter}</param></command>"
    with pytest.raises(RegistryError, match=message):
        generate(registry.read_bytes().replace(b"</commands>", command.encode() + b"</commands>"))


def test_every_name_in_the_registry_is_in_c(registry):
    text = re.sub("<!--.*?-->", "", registry.read_text(encoding="utf-8"), flags=re.DOTALL)
    names = {*re.findall(r'<enum [^>]*name="(\w+)"', text), *re.findall(r'<command name="(\w+)"', text)}
    names |= set(re.findall(r'<type name="((?:cl_|CL)[a-zA-Z_0-9]+)"', text))
    assert len(names) > 1700
    assert sorted(name for name in names if not hasattr(c, name)) == []


def test_the_generator_imports_neither_package():
    for path in (ROOT / "tools" / "generator").glob("*.py"):
        assert not re.search(r"^\s*(from|import) (rawcl|highlevel)", path.read_text(encoding="utf-8"), re.MULTILINE)
