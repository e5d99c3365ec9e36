"""JSON schemas, as upstreams take them. References are never expanded, so recursion is harmless."""

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from typing import Any

from dialects._json.values import Json, at, dump, mapping, objects, parse, without
from dialects._requests.conversation import Losses, Tool

_COMBINERS = ("anyOf", "oneOf", "allOf")
_DEFINITIONS = ("$defs", "definitions")
_NOT_AT_ROOT = frozenset((*_COMBINERS, "$ref"))
_NOT_STRICT = frozenset(("oneOf", "allOf", "not", "if", "patternProperties", "dependentRequired"))
_TYPED_BY = frozenset(("type", "$ref", "enum", "const", *_COMBINERS))
# What Claude's constrained decoding takes, besides some formats and a `minItems` of 0 or 1.
_CLAUDES_KEYWORDS = _TYPED_BY | {
    *("properties", "required", "additionalProperties", "items", "pattern"),
    *("description", "title", "default", "$schema", *_DEFINITIONS),
}
_CLAUDES_FORMATS = (
    *("date-time", "time", "date", "duration", "email"),
    *("hostname", "uri", "ipv4", "ipv6", "uuid"),
)


def nodes(root: Any) -> Iterator[Json]:
    """The schema and those inside it. A property called `type` is never taken for the keyword.

    A schema that is not an object, such as `true`, is given as an empty one.
    """
    stack = [root]
    while stack:
        node = mapping(stack.pop())
        yield node
        for key, value in node.items():
            if key == "properties" or key in _DEFINITIONS:
                stack += mapping(value).values()
            elif key == "items" or key in _COMBINERS:
                stack += value if type(value) is list else [value]


def parameters(tool: Tool, losses: Losses) -> Json:
    """Every upstream wants an object at the root, and most refuse a union or a reference there."""
    schema = tool.schema
    if _NOT_AT_ROOT.isdisjoint(schema):
        if schema.get("type") == "object" and "properties" in schema:
            return schema
        if _is_object(schema) or "type" not in schema:
            return schema | {"type": "object", "properties": mapping(schema.get("properties"))}
    elif schema.keys().isdisjoint(_COMBINERS) and _is_object(target := _resolved(schema, schema)):
        if _NOT_AT_ROOT.isdisjoint(target):
            return {"properties": {}} | target | without(schema, "$ref") | {"type": "object"}
    losses.add("dropped-constraint", tool.name)
    branches = [each for key in _COMBINERS for each in objects(schema.get(key))]
    found = {id(each): each for each in (_resolved(one, schema) for one in (schema, *branches))}
    forms: dict[str, dict[bytes, Any]] = {}
    for branch in found.values():
        for name, form in mapping(branch.get("properties")).items():
            forms.setdefault(name, {})[dump(form)] = form
    properties = {
        name: {"anyOf": [*each.values()]} if len(each) > 1 else next(iter(each.values()))
        for name, each in forms.items()
    }
    rest = without(schema, *_NOT_AT_ROOT)
    whole = f"The arguments must fit: {dump(without(schema, *_DEFINITIONS)).decode()}"
    return rest | {"type": "object", "properties": properties, "description": whole}


def is_strict_for_openai(schema: Json) -> bool:
    """Every object is closed, and demands all its properties."""
    for node in nodes(schema):
        if _TYPED_BY.isdisjoint(node) or not _NOT_STRICT.isdisjoint(node):
            return False
        if "$ref" in node and len(node) > 1:
            return False
        if _is_object(node):
            names = node.get("required", [])
            demanded = {name for name in names if type(name) is str} if type(names) is list else ()
            is_closed = node.get("additionalProperties") is False
            if not is_closed or mapping(node.get("properties")).keys() != demanded:
                return False
    return schema.get("type") == "object"


def strict_for_claude(schema: Json, name: str, losses: Losses) -> Json | None:
    """A copy that Claude can enforce, or `None`. Other constraints move to the descriptions."""
    if _is_recursive(schema):
        return None
    copy: Json = parse(dump(schema))
    for node in nodes(copy):
        if _TYPED_BY.isdisjoint(node):
            return None
        if _is_object(node):
            more = node.get("additionalProperties")
            if mapping(more) or (more is not False and not node.get("properties")):
                return None  # a map, which closing would leave empty
            node["additionalProperties"] = False
        if "oneOf" in node and "anyOf" not in node:
            node["anyOf"] = node.pop("oneOf")
        if others := {
            key: node.pop(key) for key in list(node) if not _suits_claude(key, node[key])
        }:
            node["description"] = f"{node.get('description', '')} {dump(others).decode()}".lstrip()
            losses.add("dropped-constraint", name)
    return copy


def complexity(schema: Json) -> tuple[int, int]:
    """How many properties may be left out, and how many schemas are unions."""
    optional = unions = 0
    for node in nodes(schema):
        if properties := mapping(node.get("properties")):
            names = node.get("required")
            optional += len(properties) - (len(names) if type(names) is list else 0)
        unions += "anyOf" in node or "oneOf" in node or type(node.get("type")) is list
    return optional, unions


def _suits_claude(key: str, value: Any) -> bool:
    if key == "format":
        return value in _CLAUDES_FORMATS
    return value in (0, 1) if key == "minItems" else key in _CLAUDES_KEYWORDS


def _is_object(node: Json) -> bool:
    kind = node.get("type")
    return kind == "object" or (type(kind) is list and "object" in kind) or "properties" in node


def _resolved(node: Json, root: Json) -> Json:
    if type(reference := node.get("$ref")) is not str:
        return node
    return mapping(at(root, *reference.split("/")[1:]))


def _is_recursive(schema: Json) -> bool:
    bodies = {"#": without(schema, *_DEFINITIONS)}
    for key in _DEFINITIONS:
        bodies |= {f"#/{key}/{name}": body for name, body in mapping(schema.get(key)).items()}
    uses = {
        name: {str(node["$ref"]) for node in nodes(body) if "$ref" in node}
        for name, body in bodies.items()
    }
    try:
        TopologicalSorter(uses).prepare()
    except CycleError:
        return True
    return not all(bodies.keys() >= each for each in uses.values())  # such a one cannot be checked
