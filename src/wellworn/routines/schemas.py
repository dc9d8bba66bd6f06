"""JSON Schema, for a tool's arguments and a model's answer. Nothing is fetched, and the library is imported late."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from wellworn.messages.model import Json, JsonObject

if TYPE_CHECKING:
    from jsonschema import ValidationError


def schema_fault(schema: JsonObject) -> str:
    """Why this is no JSON Schema, or nothing."""
    from jsonschema import Draft202012Validator, SchemaError, validators

    try:
        validators.validator_for(schema, Draft202012Validator).check_schema(schema)
    except SchemaError as error:
        return error.message
    except (TypeError, AttributeError):
        return '"$schema" must be a string'
    return ""


def mismatch(value: Json, schema: JsonObject) -> str:
    """How a value departs from a schema, or nothing."""
    try:
        return next((error.message[:300] for error in violations(value, schema)), "")
    except Exception as error:  # a broken schema can make the validator raise anything
        return f"the schema cannot be applied ({error})"


def violations(value: Json, schema: JsonObject) -> "Iterator[ValidationError]":
    from jsonschema import Draft202012Validator, validators
    from referencing import Registry

    validator = validators.validator_for(schema, Draft202012Validator)
    return validator(schema, registry=Registry()).iter_errors(value)
