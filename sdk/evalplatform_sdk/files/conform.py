"""Fits what a file holds to a value's schema: text where text is meant, and no unknown keys."""

from collections.abc import Iterable
from types import NoneType, UnionType
from typing import Annotated, Any, TypeVar, Union, get_args, get_origin

from pydantic import BaseModel, ValidationError

from evalplatform_sdk.files.columns import nearest
from evalplatform_sdk.files.scalars import Bare, as_json, as_text, is_null
from evalplatform_sdk.lib.errors import Invalid

KeyPath = tuple[str | int, ...]
Model = TypeVar("Model", bound=BaseModel)
# Only an export writes this. It counts only for the agent whose headers it names.
UNLISTED_KEY = "secret_id"


class PathError(Invalid):
    """A fault at a path of keys, from which the caller can tell its line."""

    def __init__(self, path: KeyPath, cause: str) -> None:
        dotted = ".".join(str(step) for step in path)
        super().__init__(f"{dotted}: {cause}" if dotted else cause, field=dotted)
        self.path = path


def check_keys(node: Any, known: Iterable[str], path: KeyPath = ()) -> None:
    accepted = list(known)
    known = [key for key in accepted if key != UNLISTED_KEY]
    if not isinstance(node, dict):
        raise PathError(path, f"give keys and their values, such as `{known[0]}: ...`.")
    for key in node:
        if key == "api_key":
            raise PathError(
                (*path, key), "keep keys out of files: name a variable in `api_key_env`."
            )
        if key not in accepted:
            raise PathError((*path, key), f"unknown key. {nearest(key, known)}")


def build(model: type[Model], node: Any, path: KeyPath = ()) -> Model:
    try:
        return model.model_validate(conform(node, model, path))
    except ValidationError as error:
        raise path_error(error, node, path) from None


def path_error(error: ValidationError, node: Any, path: KeyPath = ()) -> PathError:
    # Of a union's branches, the one that got furthest is the one that was meant.
    faults = error.errors(include_url=False, include_input=False)
    field = faults[0]["loc"][:1]
    fault = max((f for f in faults if f["loc"][:1] == field), key=lambda f: len(f["loc"]))
    for step in fault["loc"]:
        if (isinstance(node, dict) and step in node) or (
            isinstance(node, list) and isinstance(step, int)
        ):
            path, node = (*path, step), node[step]  # type: ignore[index]
    if fault["type"] == "missing":
        return PathError(path, f"`{fault['loc'][-1]}` is missing.")
    if fault["type"] == "model_type":
        return PathError(path, "give keys and their values.")
    cause = fault["msg"].removeprefix("Value error, ").removeprefix("Input ").rstrip(".")
    return PathError(path, f"{cause}.")


def conform(node: Any, annotation: Any, path: KeyPath = ()) -> Any:
    options = _options(annotation)
    if Any in options:
        return as_json(node, keep_spelling=path[-1:] == ("reply",))
    if isinstance(node, dict):
        return _conform_mapping(node, options, path)
    item = next((get_args(option)[0] for option in options if get_origin(option) is list), None)
    if isinstance(node, list):
        return [conform(each, item or Any, (*path, index)) for index, each in enumerate(node)]
    if is_null(node):
        return as_text(node) if node and str in options and NoneType not in options else None
    value = node.value if isinstance(node, Bare) else node
    if str in options and type(value) not in options:
        return as_text(node)
    return as_json(node)


def _conform_mapping(node: dict[str, Any], options: list[Any], path: KeyPath) -> Any:
    for option in options:
        if get_origin(option) is dict:
            return {k: conform(v, get_args(option)[1], (*path, k)) for k, v in node.items()}
        if isinstance(option, type) and issubclass(option, BaseModel):
            fields = {field.alias or name: field for name, field in option.model_fields.items()}
            check_keys(node, fields, path)
            # A key with nothing after it is as good as left out.
            given = {key: value for key, value in node.items() if not _is_blank(value)}
            return {k: conform(v, fields[k].annotation, (*path, k)) for k, v in given.items()}
    return as_json(node)


def _is_blank(node: Any) -> bool:
    return isinstance(node, Bare) and not node


def _options(annotation: Any) -> list[Any]:
    """The types that an annotation allows."""
    origin = get_origin(annotation)
    if origin is Annotated:
        return _options(get_args(annotation)[0])
    if origin in (Union, UnionType):
        return [option for member in get_args(annotation) for option in _options(member)]
    return [annotation]
