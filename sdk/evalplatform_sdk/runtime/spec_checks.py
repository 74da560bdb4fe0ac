"""Faults in an agent's spec that its types do not show. `Invalid.field` names the key."""

from collections import Counter

from evalplatform_sdk.lib.errors import Invalid
from evalplatform_sdk.lib.values import Value
from evalplatform_sdk.runtime.specs import ChatAgent, HttpAgent


def check_spec(spec: Value) -> None:
    if isinstance(spec, HttpAgent):
        _check_paths(spec)
    elif isinstance(spec, ChatAgent):
        for name, count in Counter(tool.name for tool in spec.tools).items():
            if count > 1:
                raise Invalid(f"{count} tools are named {name!r}.", field="tools")


def _check_paths(spec: HttpAgent) -> None:
    import jmespath
    from jmespath.exceptions import JMESPathError

    for name in ("output", "tool_calls", "context", "usage"):
        try:
            jmespath.compile(getattr(spec, name) or "@")
        except JMESPathError as error:
            raise Invalid(f"{name} is not valid JMESPath. {error}", field=name) from None
