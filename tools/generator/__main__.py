"""The command line: python -m tools.generator [cl.xml]."""

import argparse
from pathlib import Path

from . import generate
from .pinned import URL, read_registry
from .registry import RegistryError

OUTPUT = Path(__file__).resolve().parents[2] / "rawcl" / "_generated"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.generator", description="Regenerate rawcl from cl.xml.")
    parser.add_argument("registry", nargs="?", default=URL, help="path or URL of cl.xml (default: the pinned commit)")
    parser.add_argument("--output", type=Path, default=OUTPUT, help="folder to write (default: rawcl/_generated)")
    arguments = parser.parse_args()
    try:
        files = generate(read_registry(arguments.registry))
    except RegistryError as error:
        parser.exit(1, f"error: {error}\n")
    arguments.output.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (arguments.output / name).write_text(text, encoding="utf-8", newline="\n")
    print(f"wrote {len(files)} files to {arguments.output}")


if __name__ == "__main__":
    main()
