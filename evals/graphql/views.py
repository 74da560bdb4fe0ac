"""`POST /graphql`."""

from csp.decorators import csp_update
from django.http import HttpRequest, HttpResponse, HttpResponseNotAllowed, JsonResponse
from django.shortcuts import redirect, render
from django.views.decorators.csrf import csrf_exempt
from graphql import GraphQLError, execute_sync, get_operation_ast, validate
from pydantic import Field

from evalplatform.api.bodies import Body, parse_body
from evalplatform.api.errors import STATUS_BY_CODE, Unprocessable
from evalplatform.lib.database_errors import as_domain_error
from evalplatform.lib.sizes import check_length
from evalplatform.web import PageRequest, page
from evalplatform_sdk.lib.errors import DomainError, Invalid, InvalidToken
from evalplatform_sdk.lib.values import Json
from evals.graphql.context import Context, context_of
from evals.graphql.errors import describe
from evals.graphql.limits import check_rows, parse_within_limits
from evals.graphql.scalars import with_whole_numbers
from evals.graphql.schema import schema

BODY_LIMIT = "max_graphql_bytes"


class GraphqlBody(Body):
    query: str
    variables: Json | None = None
    operation_name: str | None = Field(default=None, alias="operationName")


@csrf_exempt  # Tokens need no check, and `context_of` makes it for a session.
def graphql(request: HttpRequest) -> HttpResponse:
    if request.method == "GET" and "text/html" in request.headers.get("Accept", ""):
        return redirect("graphql-explorer")
    if request.method != "POST":
        return HttpResponseNotAllowed(["POST"])
    try:
        check_length(request, BODY_LIMIT)  # First, since a session's CSRF check may read the body.
        return _answer(context_of(request), parse_body(request, GraphqlBody, BODY_LIMIT))
    except InvalidToken as error:
        response = _refusal(401, error)
        response["WWW-Authenticate"] = "Bearer"
        return response
    except Unprocessable as error:
        return _refusal(400, *(Invalid(f"{fault.loc[-1]}: {fault.msg}") for fault in error.faults))
    except Exception as error:
        if not (refusal := as_domain_error(error)):
            raise
        return _refusal(STATUS_BY_CODE.get(refusal.code, 400), refusal)


def _answer(context: Context, body: GraphqlBody) -> HttpResponse:
    try:
        document = parse_within_limits(body.query)
    except (GraphQLError, Invalid) as error:
        return _refusal(400, error)
    if faults := validate(schema(), document):
        return _refusal(400, *faults)
    operation = get_operation_ast(document, body.operation_name or None)
    if operation is None or schema().get_root_type(operation.operation) is None:
        message = "operationName must name one of the document's queries or mutations."
        return _refusal(400, Invalid(message, field="operationName"))
    try:
        check_rows(schema(), document, operation, body.variables or {})
    except Invalid as error:
        return _refusal(200, error)
    result = execute_sync(
        schema(),
        document,
        context_value=context,
        variable_values=body.variables,
        operation_name=body.operation_name or None,
    )
    errors = {"errors": [describe(error) for error in result.errors]} if result.errors else {}
    return JsonResponse({"data": with_whole_numbers(result.data)} | errors)


def _refusal(status: int, *errors: GraphQLError | DomainError) -> JsonResponse:
    return JsonResponse({"errors": [describe(error) for error in errors]}, status=status)


# GraphiQL's stylesheet holds its fonts.
@csp_update({"font-src": ["'self'", "data:"]})
@page()
def explorer(request: PageRequest) -> HttpResponse:
    return render(request, "graphql/explorer.html")
