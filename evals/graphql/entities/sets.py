from evalplatform_sdk.lib.values import Json
from evals.cases.services.sets import create_set, delete_set, update_set
from evals.graphql.context import Context
from evals.graphql.entity import Entity, Field
from evals.models import EvalSet


class SetWriter:
    def create(self, context: Context, values: Json) -> EvalSet:
        return create_set(actor=context.actor, project=context.project, **values)

    def update(self, context: Context, record: EvalSet, changes: Json) -> None:
        update_set(actor=context.actor, eval_set=record, **changes)

    def copy(self, context: Context, record: EvalSet, name: str) -> EvalSet:
        """Without the cases, since a case is in one set."""
        return self.create(context, {"name": name, "description": record.description})

    def remove(self, context: Context, record: EvalSet) -> None:
        delete_set(actor=context.actor, eval_set=record)


EVAL_SET = Entity(
    "eval_set",
    "A named set of test cases.",
    lambda context: context.visible(EvalSet),
    [Field("name", "String!", "name"), Field("description", "String", "description")],
    SetWriter(),
)
