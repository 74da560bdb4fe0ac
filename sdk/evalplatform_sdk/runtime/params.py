"""Model parameters that mean the same on every API."""

from evalplatform_sdk.lib.values import Json


def json_reply(schema: Json | None = None, *, name: str = "reply") -> Json:
    """The `params` that ask for a JSON object, held to a schema if one is given.

    They are in the chat API's form, which the other APIs translate. A server may still ignore
    them, or reject them with a 400. A schema must require all its properties and allow no others.
    """
    if schema is None:
        return {"response_format": {"type": "json_object"}}
    described = {"name": name, "schema": schema, "strict": True}
    return {"response_format": {"type": "json_schema", "json_schema": described}}
