"""Which revision of the registry the project is generated from, and reading it."""

import hashlib
import urllib.request
from pathlib import Path

from .registry import RegistryError

COMMIT = "1fb076bc72bd32e8798fd5e6f2e3ff26fb06402a"
SHA256 = "713c629078c0a64468c9233ef9e873177888d8c687c24c37e38fcc456a026446"
URL = f"https://raw.githubusercontent.com/KhronosGroup/OpenCL-Docs/{COMMIT}/xml/cl.xml"


def read_registry(location: str) -> bytes:
    """The pinned cl.xml, from a path or a URL."""
    try:
        if location.startswith(("http://", "https://")):
            with urllib.request.urlopen(location, timeout=60) as reply:
                xml: bytes = reply.read()
        else:
            xml = Path(location).read_bytes()
    except OSError as error:
        raise RegistryError(f"cannot read {location}: {error}") from error
    digest = hashlib.sha256(xml).hexdigest()
    if digest != SHA256:
        raise RegistryError(
            f"{location} has SHA-256 {digest}, not the pinned {SHA256}. "
            "To move to another revision, change COMMIT and SHA256 in tools/generator/pinned.py."
        )
    return xml
