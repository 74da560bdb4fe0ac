"""Refuses a document that is too large, before it is validated or run."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from graphql import (
    DocumentNode,
    FieldNode,
    FragmentDefinitionNode,
    FragmentSpreadNode,
    GraphQLSchema,
    ListValueNode,
    ObjectValueNode,
    OperationDefinitionNode,
    SelectionSetNode,
    parse,
    value_from_ast_untyped,
)

from evalplatform_sdk.lib.errors import Invalid
from evalplatform_sdk.lib.limits import LIMITS, variable
from evalplatform_sdk.lib.values import Json
from evals.graphql.paging import checked_limit

# Room for as many literal ids as one request may ask for.
TOKENS_A_ROW = 4


def refuse_over(limit: str, used: int, what: str, field: str = "") -> None:
    if used > (most := getattr(LIMITS, limit)):
        start = f"{field}: " if field else ""
        raise Invalid(
            f"{start}A request may have at most {most:,} {what} ({variable(limit)}).", field=field
        )


class Size(NamedTuple):
    depth: int = 0
    aliases: int = 0
    fields: int = 0

    def beside(self, other: "Size") -> "Size":
        depth = max(self.depth, other.depth)
        return Size(depth, self.aliases + other.aliases, self.fields + other.fields)


def parse_within_limits(query: str) -> DocumentNode:
    try:
        document = parse(query, max_tokens=TOKENS_A_ROW * LIMITS.max_graphql_rows)
        size = _Measure(document).whole()
    except RecursionError:
        size = Size(depth=LIMITS.max_graphql_depth + 1)
    refuse_over("max_graphql_depth", size.depth, "levels of depth")
    refuse_over("max_graphql_aliases", size.aliases, "aliases")
    refuse_over("max_graphql_fields", size.fields, "fields")
    return document


def _fragments(document: DocumentNode) -> dict[str, SelectionSetNode]:
    found = (node for node in document.definitions if isinstance(node, FragmentDefinitionNode))
    return {node.name.value: node.selection_set for node in found}


class _Measure:
    """Counts a fragment wherever it is spread, but walks it once."""

    def __init__(self, document: DocumentNode) -> None:
        self._document = document
        self._fragments = _fragments(document)
        self._sizes: dict[int, Size] = {}

    def whole(self) -> Size:
        total = Size()
        definitions = self._document.definitions
        # Operations first: then only the fragments that none of them uses are left to count.
        for node in sorted(definitions, key=lambda d: isinstance(d, FragmentDefinitionNode)):
            selections = getattr(node, "selection_set", None)
            if id(selections) not in self._sizes:
                total = total.beside(self._of(selections))
        return total

    def _of(self, selections: SelectionSetNode | None) -> Size:
        if selections is None:
            return Size()
        if id(selections) not in self._sizes:
            # A fragment that spreads itself finds this, and validation then refuses it.
            total = self._sizes[id(selections)] = Size()
            for node in selections.selections:
                total = total.beside(self._of_one(node))
            self._sizes[id(selections)] = total
        return self._sizes[id(selections)]

    def _of_one(self, node: Any) -> Size:
        if isinstance(node, FragmentSpreadNode):
            return self._of(self._fragments.get(node.name.value)).beside(Size(fields=1))
        inner = self._of(node.selection_set)
        if not isinstance(node, FieldNode):
            return inner
        for argument in node.arguments or ():
            depth = _value_depth(argument.value)
            refuse_over("max_nesting_depth", depth, "levels in a value", argument.name.value)
        depth = 1 if node.name.value in ("__schema", "__type") else inner.depth + 1
        return Size(depth, inner.aliases + bool(node.alias), inner.fields + 1)


def _value_depth(node: Any) -> int:
    if isinstance(node, ListValueNode):
        return 1 + max(map(_value_depth, node.values), default=0)
    if isinstance(node, ObjectValueNode):
        return 1 + max((_value_depth(field.value) for field in node.fields), default=0)
    return 0


def check_rows(
    schema: GraphQLSchema, document: DocumentNode, operation: OperationDefinitionNode, given: Json
) -> None:
    """Add up what a valid operation's lists may return."""
    variables = {
        definition.variable.name.value: value_from_ast_untyped(definition.default_value)
        for definition in operation.variable_definitions or ()
        if definition.default_value
    } | given
    known = schema.query_type.fields if schema.query_type else {}
    rows = 0
    roots = _root_fields(operation.selection_set, _fragments(document))
    for node in {(node.alias or node.name).value: node for node in roots}.values():
        if (name := node.name.value) not in known:
            continue
        arguments = {
            argument.name.value: value_from_ast_untyped(argument.value, variables)
            for argument in node.arguments or ()
        }
        if isinstance(ids := arguments.get("ids"), list):
            rows += len(ids)
            refuse_over("max_graphql_rows", rows, "rows", "ids")
        elif "limit" in known[name].args:
            limit = arguments.get("limit")
            is_number = isinstance(limit, int | float)
            rows += max(int(limit), 0) if is_number else checked_limit(None, name)  # type: ignore[arg-type]
            refuse_over("max_graphql_rows", rows, "rows", "limit")


def _root_fields(
    selections: SelectionSetNode, fragments: dict[str, SelectionSetNode]
) -> Iterator[FieldNode]:
    node: Any
    for node in selections.selections:
        if isinstance(node, FieldNode):
            yield node
        elif isinstance(node, FragmentSpreadNode):
            yield from _root_fields(fragments[node.name.value], fragments)
        else:
            yield from _root_fields(node.selection_set, fragments)
