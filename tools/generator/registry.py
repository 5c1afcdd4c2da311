"""cl.xml, and our tables of what it lacks, read into a plain model."""

import configparser
import re
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree


class RegistryError(Exception):
    """The registry cannot be read, or holds something that the generator has no rule for."""


@dataclass(frozen=True)
class Variable:
    """A parameter, a struct member or a result."""

    text: str
    name: str
    base: str
    pointers: int = 0
    const: bool = False
    length: str = ""
    callback: "tuple[Variable, ...] | None" = None
    union: "tuple[Variable, ...]" = ()


@dataclass
class Command:
    name: str
    result: Variable
    parameters: list[Variable]
    version: str = ""
    extensions: list[str] = field(default_factory=list)
    deprecation: str = ""

    @property
    def outcome(self) -> str:
        """Where the result code is: "returned", "errcode_ret" or "none"."""
        if self.parameters and self.parameters[-1].name == "errcode_ret":
            return "errcode_ret"
        return "returned" if self.result.base == "cl_int" else "none"


@dataclass
class Registry:
    commands: dict[str, Command] = field(default_factory=dict)
    typedefs: dict[str, Variable] = field(default_factory=dict)
    handles: list[str] = field(default_factory=list)
    structs: dict[str, list[Variable]] = field(default_factory=dict)
    constants: dict[str, str] = field(default_factory=dict)
    macros: dict[str, tuple[str, str]] = field(default_factory=dict)
    # Constants under the labels that the registry files them by, the core versions' first.
    groups: list[tuple[str, list[str]]] = field(default_factory=list)
    slots: dict[str, list[str]] = field(default_factory=dict)
    queries: dict[str, dict[str, list[str]]] = field(default_factory=dict)


def parse(xml: bytes) -> Registry:
    root = ElementTree.fromstring(xml)
    registry = Registry(slots=_table("dispatch_order.ini")["slots"], queries=_table("query_types.ini"))
    for element in root.iterfind("enums/enum"):
        registry.constants[element.attrib["name"]] = element.get("value") or f"1 << {element.attrib['bitpos']}"
    for element in root.iterfind("types/type"):
        _read_type(registry, element)
    for element in root.iterfind("commands/command"):
        result, *parameters = (_variable(_text(part)) for part in element if part.tag in ("proto", "param"))
        deprecation = "Deprecated." if "DEPRECATED" in element.get("suffix", "") else ""
        registry.commands[result.name] = Command(result.name, result, parameters, deprecation=deprecation)
    for provider in [*root.iterfind("feature"), *root.iterfind("extensions/extension")]:
        for requirement in provider.iterfind("require"):
            _read_requirement(registry, provider, requirement)
    for block in root.iterfind("enums"):
        # These two blocks are ranges of numbers, which hold constants of every type.
        if block.get("name") not in ("cl_platform_info", "cl_device_info"):
            registry.groups.append((block.attrib["name"], _names(block, "enum")))
    return registry


def _table(name: str) -> dict[str, dict[str, list[str]]]:
    parser = configparser.ConfigParser()
    parser.optionxform = str  # type: ignore[assignment, method-assign]
    parser.read_string(Path(__file__).with_name(name).read_text(encoding="utf-8"))
    return {title: {key: words.split() for key, words in parser[title].items()} for title in parser.sections()}


def _names(element: ElementTree.Element, tag: str) -> list[str]:
    return [child.attrib["name"] for child in element.iterfind(tag)]


def _text(element: ElementTree.Element) -> str:
    return re.sub(r" ?(\*+) ?", r"\1 ", " ".join("".join(element.itertext()).replace("\\", "").split()))


def _variable(text: str) -> Variable:
    if match := re.fullmatch(r"void \(CL_CALLBACK\* (\w+)\)\((.*)\)", text):
        parameters = tuple(_variable(part.strip()) for part in match[2].split(","))
        return Variable(text.replace("* )", "*)"), match[1], "void", 1, callback=parameters)
    if match := re.fullmatch(r"union \{(.*); \}", text):
        return Variable(text, "", "union", union=tuple(_variable(part.strip()) for part in match[1].split(";")))
    match = re.fullmatch(r"(const )?((?:unsigned |struct )?\w+)(\**) ?(\w*)(?:\[(\w*)\])?", text)
    if not match:
        raise RegistryError(f"cannot read the declaration {text!r}")
    const, base, stars, name, length = match.groups()
    return Variable(text, name, base, len(stars) + (length == ""), bool(const), length or "")


def _read_type(registry: Registry, element: ElementTree.Element) -> None:
    text = _text(element)
    if element.get("category") == "struct":
        registry.structs[element.attrib["name"]] = [_variable(_text(member)) for member in element.iterfind("member")]
    elif match := re.fullmatch(r"typedef (.*?)( __attribute__.*)?;", text):
        typedef = _variable(match[1])
        if typedef.base.startswith("struct _cl_") and typedef.pointers:
            registry.handles.append(typedef.name)
        else:
            registry.typedefs[typedef.name] = typedef
    elif match := re.fullmatch(r"#define (\w+)\((.*?)\) (.*)", text):
        registry.macros[match[1]] = (match[2], match[3])
    elif match := re.fullmatch(r"#define (\w+) (.*)", text):
        registry.constants[match[1]] = match[2]
    elif match := re.fullmatch(r"#if INTPTR_MAX == INT32_MAX #define (\w+) (.*) #else #define \1 (.*) #endif", text):
        registry.constants[match[1]] = f"{match[2]} if SIZE_MAX < 1 << 32 else {match[3]}"
    elif text and not text.startswith("#include"):
        raise RegistryError(f"cannot read the type {text!r}")


def _read_requirement(registry: Registry, provider: ElementTree.Element, requirement: ElementTree.Element) -> None:
    comment = requirement.get("comment", "")
    registry.groups.append((comment, _names(requirement, "enum")))
    for name in _names(requirement, "command"):
        command = registry.commands[name]
        if provider.tag == "feature":
            command.version = provider.attrib["number"]
        else:
            command.extensions.append(provider.attrib["name"])
        if match := re.search(r"deprecated( in OpenCL [\d.]+|, use .*)", comment):
            command.deprecation = f"Deprecated{match[1]}."
