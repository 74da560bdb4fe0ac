"""The `rights_mode` and `RBAC` of agents and eval runs."""

from functools import partial
from typing import Any
from uuid import UUID

from evalplatform.accounts.models import RightsMode
from evalplatform.accounts.services.sharing import GRANT_RELATIONS, Grants, grants_of, share
from evalplatform_sdk.lib.values import Json
from evals.graphql.context import Context
from evals.graphql.entity import Field
from evals.graphql.errors import naming


def sharing_fields(model: Any) -> list[Field]:
    return [
        Field("rights_mode", "String", "rights_mode"),
        Field("RBAC", "RBACData", load=partial(_load_rbac, model)),
    ]


def _load_rbac(model: Any, _: Context, ids: list[UUID]) -> dict[UUID, Json]:
    records = model.objects.filter(pk__in=ids).only("rights_mode")
    return {record.pk: _rbac(record) for record in records.prefetch_related(*GRANT_RELATIONS)}


def _rbac(record: Any) -> Json:
    lists = {
        kind: [{"id": str(pk), "rights": rights} for pk, rights in sorted(granted.items())]
        for kind, granted in grants_of(record)
    }
    has_no_grant = lists.get(record.rights_mode) == []
    return {"type": RightsMode.PRIVATE.value if has_no_grant else record.rights_mode, **lists}


def apply_sharing(context: Context, record: Any, values: Json) -> None:
    """Change what `values` changes of the two. A null is the default: private, or no grants."""
    mode = values.get("rights_mode", record.rights_mode)
    mode = RightsMode.PRIVATE if mode is None else mode
    with naming(users="RBAC.users", roles="RBAC.roles", teams="RBAC.teams"):
        grants = current = grants_of(record)
        if "RBAC" in values:
            lists = (values["RBAC"] or {}).items()
            grants = Grants.parse({k: {g["id"]: g["rights"] for g in v or []} for k, v in lists})
        if mode != record.rights_mode or grants != current:
            changed = None if grants == current else grants
            share(actor=context.actor, record=record, rights_mode=mode, grants=changed)
