"""Turns the type that an API handler returns into its OpenAPI schema.

drf-spectacular's own `resolve_type_hint` rejects `Any`, `Sequence`, mixed tuples and types that contain themselves.
"""

from collections.abc import Mapping, Sequence
from enum import Enum
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints, is_typeddict

from drf_spectacular.utils import OpenApiResponse

JsonSchema = dict[str, object]


class TypedResponse(OpenApiResponse):
    """A response whose schema is worked out only when someone asks for the OpenAPI document."""

    def __init__(self, hint: object) -> None:
        self.hint = hint
        self.description = ""
        self.examples = []

    @property
    def response(self) -> JsonSchema:
        # An empty schema would be read as "no body".
        return json_schema(self.hint) or {"description": "Any JSON value."}


def json_schema(hint: Any, enclosing: tuple[object, ...] = ()) -> JsonSchema:
    """`enclosing` holds the TypedDicts that `hint` is nested in, so that a recursive one comes to an end."""
    origin = get_origin(hint) or hint
    arguments = get_args(hint)
    if hint in (Any, object):
        return {}
    if is_typeddict(origin):
        return {"type": "object"} if origin in enclosing else _object_schema(origin, enclosing)
    if origin in (Union, UnionType):
        choices = [json_schema(argument, enclosing) for argument in arguments if argument is not NoneType]
        schema: JsonSchema = choices[0] if len(choices) == 1 else {"anyOf": choices}
        return schema | {"nullable": True} if NoneType in arguments else schema
    if origin is Literal:
        return {"enum": list(arguments)}
    if origin is NoneType:
        return {"enum": [None], "nullable": True}
    if issubclass(origin, Enum):
        return {"enum": [member.value for member in origin]}
    if issubclass(origin, Mapping):
        values = json_schema(arguments[1], enclosing) if arguments else {}
        return {"type": "object", "additionalProperties": values}
    if issubclass(origin, Sequence | set | frozenset) and origin is not str:
        element_types = {argument for argument in arguments if argument is not Ellipsis}
        elements = json_schema(arguments[0], enclosing) if len(element_types) == 1 else {}
        return {"type": "array", "items": elements}
    return _scalar_schema(origin)


def _object_schema(typed_dict: Any, enclosing: tuple[object, ...]) -> JsonSchema:
    hints = get_type_hints(typed_dict)
    properties = {key: json_schema(hint, (*enclosing, typed_dict)) for key, hint in hints.items()}
    schema: JsonSchema = {"type": "object", "properties": properties}
    if typed_dict.__required_keys__:
        schema["required"] = sorted(typed_dict.__required_keys__)
    return schema


def _scalar_schema(hint: type) -> JsonSchema:
    # Slow to import, and needed only for the document.
    from drf_spectacular.plumbing import resolve_type_hint

    schema: JsonSchema = resolve_type_hint(hint)  # type: ignore[no-untyped-call]
    return schema
