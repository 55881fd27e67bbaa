"""The `graphql` kind: one query, with inputs as variables."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, Self

from pydantic import field_validator, model_validator

from .auth import HttpSource
from .base import ReadContext, Reader
from .paths import dotted
from .settings import as_template

_LIMIT_ARGUMENTS = ("first", "last", "limit", "take", "perPage", "pageSize")


@dataclass(frozen=True)
class Operation:
    """What a reader must know of a query's text."""

    types: Mapping[str, str]
    """For each variable, its type without `!`."""
    required: tuple[str, ...]
    cursor: str | None
    """The variable that is given as an `after` argument."""
    limits: Mapping[str, int | str]
    """By the name under which a field is answered, its page size or the variable for that."""


@cache
def operation(query: str) -> Operation:
    """Raises ValueError unless the text is exactly one query."""
    from graphql import GraphQLSyntaxError
    from graphql import language as ast

    try:
        document = ast.parse(query)
    except GraphQLSyntaxError as error:
        raise ValueError(f"not valid GraphQL: {error.message}") from None
    found = [node for node in document.definitions if isinstance(node, ast.OperationDefinitionNode)]
    if len(found) != 1 or found[0].operation is not ast.OperationType.QUERY:
        raise ValueError("a source only reads: give one query, and no mutation or subscription")
    variables = {node.variable.name.value: node for node in found[0].variable_definitions or ()}
    cursors = [name for name in ("after", "cursor", "nextToken") if name in variables]
    limits: dict[str, int | str] = {}

    class Arguments(ast.Visitor):
        def enter_field(self, field: ast.FieldNode, *_: Any) -> None:
            for argument in field.arguments or ():
                name, value = argument.name.value, argument.value
                if isinstance(value, ast.VariableNode):
                    if name == "after":
                        cursors.append(value.name.value)
                    default = getattr(variables.get(value.name.value), "default_value", None)
                    value = default or value.name.value
                if name in _LIMIT_ARGUMENTS and isinstance(value, str | ast.IntValueNode):
                    size = value if isinstance(value, str) else int(value.value)
                    limits[(field.alias or field.name).value] = size

    ast.visit(document, Arguments())
    return Operation(
        types={name: ast.print_ast(node.type).replace("!", "") for name, node in variables.items()},
        required=tuple(
            name
            for name, node in variables.items()
            if isinstance(node.type, ast.NonNullTypeNode) and node.default_value is None
        ),
        cursor=cursors[0] if cursors else None,
        limits=limits,
    )


def _templates(value: Any) -> Any:
    if isinstance(value, dict):
        if value.keys() in ({"param"}, {"literal"}):
            return as_template(value)
        return {name: _templates(item) for name, item in value.items()}
    return list(map(_templates, value)) if isinstance(value, list) else value


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)


class GraphQl(HttpSource):
    QUERY_KEYS = (
        "graphql_query",
        "graphql_variables",
        "graphql_records_path",
        "graphql_cursor_variable",
        "null_is_absent",
    )

    kind: Literal["graphql"] = "graphql"  # pyright: ignore[reportIncompatibleVariableOverride]
    graphql_query: str
    graphql_variables: dict[str, Any] = {}
    """Their values. A required variable that is left out takes the input of its name."""
    graphql_records_path: str
    """Where in `data` the list, the connection or the one record is."""
    graphql_cursor_variable: str | None = None
    """The variable that takes the cursor. By default, the one that is given as `after`."""
    null_is_absent: bool = False
    """Whether null in place of the record says that there is no such record."""

    @field_validator("graphql_query")
    @classmethod
    def _one_query(cls, query: str) -> str:
        if "${" in query:
            raise ValueError("an input reaches a query as a variable: use `graphql_variables`")
        operation(query)
        return query

    @field_validator("graphql_variables")
    @classmethod
    def _as_templates(cls, variables: dict[str, Any]) -> dict[str, Any]:
        return {name: _templates(value) for name, value in variables.items()}

    @field_validator("graphql_records_path")
    @classmethod
    def _dotted(cls, path: str) -> str:
        name = dotted(path.replace("[*]", ""))
        if not name:
            raise ValueError("give a dotted name, such as `patient.notes`")
        return name.removesuffix(".node") if name.endswith("edges.node") else name

    @model_validator(mode="after")
    def _cursor_is_declared(self) -> Self:
        if self.cursor_variable and self.cursor_variable not in self.operation.types:
            raise ValueError(f"the query declares no variable ${self.cursor_variable}")
        return self

    @property
    def operation(self) -> Operation:
        return operation(self.graphql_query)

    @property
    def cursor_variable(self) -> str | None:
        return self.graphql_cursor_variable or self.operation.cursor

    @property
    def variables(self) -> dict[str, Any]:
        """The templates of the first page's variables."""
        given = {name: f"${{{name}}}" for name in self.operation.required} | self.graphql_variables
        return {name: value for name, value in given.items() if name != self.cursor_variable}

    def widened(self, wide: Mapping[str, Any]) -> dict[str, Any]:
        # One record may not exist. Null for the list of all scopes is a failure.
        keys = super().widened({"null_is_absent": False, **wide})
        if "graphql_query" in wide and "graphql_variables" not in wide:
            declared = operation(self._one_query(str(wide["graphql_query"]))).types
            inherited = self.graphql_variables.items()
            keys["graphql_variables"] = {n: value for n, value in inherited if n in declared}
        return keys

    def templates(self) -> Iterable[str]:
        return _texts(self.variables)

    def subject(self) -> str:
        parts = self.graphql_records_path.split(".")
        return ".".join(part for part in parts if part not in ("data", "edges", "nodes"))

    def reader(self, context: ReadContext) -> Reader[Any]:
        from .readers.graphql import GraphQlReader

        return GraphQlReader(self, context)
