"""Write the Python client's types and routes from the API's schema: python -m ops.generate_client."""

import re
import subprocess
import sys
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from crawler.services import Services
from crawler.settings import Settings
from crawler.web.app import create_app

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "client/feedwright_client"
WIDTH = 100

Schema = dict[str, Any]

_SCALARS = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "null": "None"}
_TYPES_HEAD = '''\
"""What the API answers with. Written by `python -m ops.generate_client`: do not edit.

At run time these are plain dicts, and times are RFC 3339 strings.
"""

from __future__ import annotations

from typing import Any, Literal, NotRequired, TypedDict
'''
_ROUTES_HEAD = '''\
"""A method for each route of the API. Written by `python -m ops.generate_client`: do not edit."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any, Literal, cast

from feedwright_client import types as api
from feedwright_client.transport import OMITTED, File, Listing, Omitted, Transport, segment


class Routes(Transport):
'''


def main() -> None:
    for path, source in generate().items():
        path.write_text(source)
        print(f"Wrote {path.relative_to(ROOT)}")


def generate() -> dict[Path, str]:
    document = read_schema()
    types = Types(document["components"]["schemas"])
    methods = [
        _method(types, method.upper(), path, operation)
        for path, operations in document["paths"].items()
        for method, operation in operations.items()
    ]
    sources = {
        PACKAGE / "routes.py": _ROUTES_HEAD + textwrap.indent("\n".join(methods), "    "),
        PACKAGE / "types.py": _TYPES_HEAD + "\n".join(types.definitions()),
    }
    return {path: _tidied(path, source) for path, source in sources.items()}


def read_schema() -> Schema:
    with TemporaryDirectory() as folder:
        services = Services(Settings(database_url=f"sqlite:///{folder}/unused.db", api_token="unused"))
        return create_app(services).openapi()


class Types:
    """Turns schemas into annotations, and remembers which named ones they refer to."""

    def __init__(self, schemas: dict[str, Schema]) -> None:
        self._schemas = schemas
        self._used = ["WebhookPayload", "EventPage"]
        events = self._schemas["EventPage"]["properties"]["events"]["items"]["oneOf"]
        # A `type` that may be any string would stop type checkers from telling the others apart.
        self._events = [each for each in events if not each["$ref"].endswith("/OtherEvent")]

    def resolve(self, schema: Schema) -> Schema:
        return self._schemas[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema

    def annotation(self, schema: Schema, *, prefix: str = "", is_argument: bool = False) -> str:
        def inner(part: Schema) -> str:
            return self.annotation(part, prefix=prefix, is_argument=is_argument)

        if "discriminator" in schema:
            return prefix + "Event"
        if "$ref" in schema:
            name = schema["$ref"].rpartition("/")[2]
            if name not in self._used:
                self._used.append(name)
            return prefix + _identifier(name)
        if choices := schema.get("anyOf") or schema.get("oneOf"):
            return " | ".join(dict.fromkeys(map(inner, choices)))
        if "enum" in schema or "const" in schema:
            return f"Literal{schema.get('enum') or [schema['const']]}"
        match schema.get("type"):
            case "array":
                return f"list[{inner(schema.get('items', {}))}]"
            case "object":
                values = schema.get("additionalProperties")
                return f"dict[str, {inner(values) if isinstance(values, dict) else 'Any'}]"
            case "string" if is_argument and schema.get("format") == "date-time":
                return "datetime | str"
            case kind:
                return _SCALARS.get(str(kind), "Any")

    def definitions(self) -> list[str]:
        event = f"Event = {self.annotation({'anyOf': self._events})}"
        # Each definition may add to the list as it is walked.
        defined = {name: "\n".join(self._definition(name)) for name in self._used}
        return [*(defined[name] for name in sorted(defined)), event]

    def _definition(self, name: str) -> Iterator[str]:
        schema = self._schemas[name]
        if "properties" not in schema:
            yield f"{_identifier(name)} = {self.annotation(schema)}"
            return
        yield f"class {_identifier(name)}(TypedDict):"
        if "description" in schema:
            yield textwrap.indent(_docstring(schema["description"]), "    ")
        for field, about in schema["properties"].items():
            yield from (f"    # {line}" for line in textwrap.wrap(about.get("description", ""), WIDTH))
            annotation = self.annotation(about)
            is_required = field in schema.get("required", ())
            yield f"    {field}: {annotation if is_required else f'NotRequired[{annotation}]'}"
        if {"$ref": f"#/components/schemas/{name}"} in self._events:
            for field in sorted({"entry", "feed"} - schema["properties"].keys()):
                yield f'    # Never there. It gives `event.get("{field}")` a type, whatever the event.'
                yield f"    {field}: NotRequired[None]"


@dataclass(frozen=True)
class Argument:
    name: str
    # "path", "query" or "body".
    place: str
    schema: Schema
    is_required: bool


def _method(types: Types, method: str, path: str, operation: Schema) -> str:
    arguments = _arguments(types, operation)
    positional = [_parameter(types, each) for each in arguments if each.place == "path"]
    named = [_parameter(types, each) for each in arguments if each.place != "path"]
    address = re.sub(r"\{(\w+)\}", r"{segment(\1)}", path)
    request = [f"f{address!r}" if positional else repr(path), _values(arguments, "query")]
    if "application/octet-stream" in operation.get("requestBody", {}).get("content", ()):
        positional.append("file: bytes | str")
        request.append("file.encode('utf-8-sig') if isinstance(file, str) else file")
    elif "requestBody" in operation:
        request.append(_values(arguments, "body"))
    returns, statement = _call(types, method, operation, arguments, ", ".join(request))

    signature = ", ".join(["self", *positional, *(["*", *named] if named else [])])
    described = [
        f"{each.name}: {each.schema['description']}" for each in arguments if "description" in each.schema
    ]
    about = _docstring(f"{method} {path}", operation.get("description", ""), *described)
    body = textwrap.indent(f"{about}\n{statement}", "    ")
    return f"def {operation['operationId']}({signature}) -> {returns}:\n{body}\n"


def _arguments(types: Types, operation: Schema) -> list[Argument]:
    """A name that a route takes both in its query and in its body is sent in the query."""
    arguments = {
        each["name"]: Argument(each["name"], each["in"], each["schema"], each.get("required", False))
        for each in operation.get("parameters", ())
        if each["in"] != "header"
    }
    content = operation.get("requestBody", {}).get("content", {})
    body = types.resolve(content.get("application/json", {}).get("schema", {}))
    for name, schema in body.get("properties", {}).items():
        arguments.setdefault(name, Argument(name, "body", schema, name in body.get("required", ())))
    return list(arguments.values())


def _parameter(types: Types, argument: Argument) -> str:
    annotation = types.annotation(argument.schema, prefix="api.", is_argument=True)
    if argument.place == "query":  # One value is as good as a list of one.
        annotation = annotation.replace("list[str]", "str | list[str]")
    if argument.is_required:
        return f"{argument.name}: {annotation}"
    if argument.place == "body":
        return f"{argument.name}: Omitted | {annotation} = OMITTED"
    return f"{argument.name}: {annotation.removesuffix(' | None')} | None = None"


def _values(arguments: list[Argument], place: str) -> str:
    return "{" + ", ".join(f"{each.name!r}: {each.name}" for each in arguments if each.place == place) + "}"


def _call(
    types: Types, method: str, operation: Schema, arguments: list[Argument], request: str
) -> tuple[str, str]:
    """A method's return type, and the statement that makes its request."""
    answer = next(about for status, about in operation["responses"].items() if status.startswith("2"))
    content = answer.get("content", {})
    if not content:
        return "None", f"self._json({method!r}, {request})"
    if "text/event-stream" in content:
        return "Iterator[api.Event]", f"return self._stream({method!r}, {request})"
    if "application/json" not in content:
        if all(kind.startswith("text/") for kind in content):
            return "str", f"return self._file({method!r}, {request}).content.decode()"
        return "File", f"return self._file({method!r}, {request})"
    schema = content["application/json"]["schema"]
    if operation["operationId"].startswith("list_"):
        fields = types.resolve(schema)["properties"]
        [name] = [name for name, field in fields.items() if field.get("type") == "array"]
        place = "before" if any(each.name == "before" for each in arguments) else "after"
        item = types.annotation(fields[name]["items"], prefix="api.")
        return f"Listing[{item}]", f"return self._listing({name!r}, {place!r}, {request})"
    returns = types.annotation(schema, prefix="api.")
    return returns, f"return cast({returns}, self._json({method!r}, {request}))"


def _identifier(name: str) -> str:
    return re.sub(r"\W", "", name)


def _docstring(*paragraphs: str) -> str:
    text = "\n\n".join(textwrap.fill(paragraph, WIDTH) for paragraph in paragraphs if paragraph)
    return f'"""{text}\n"""' if "\n" in text else f'"""{text}"""'


def _tidied(path: Path, source: str) -> str:
    """Formatted as the rest of the code is, and without the imports that it does not need."""
    config = ["--config", str(ROOT / "pyproject.toml"), "--stdin-filename", str(path)]
    for command in (["check", "--fix-only", "--quiet"], ["format"]):
        ruff = [sys.executable, "-m", "ruff", *command, *config]
        source = subprocess.check_output(ruff, input=source, text=True, cwd=ROOT)
    return source


if __name__ == "__main__":
    main()
