"""Made-up conversations that come in as production's would, and are masked on the way."""

from django.db import transaction

from agents.models import Transcript
from evals.demo.stage import Stage
from evals.demo.steps.agent import ACTIVE
from evals.production.services.policy import set_policy
from evals.production.services.recordings import record_conversation
from evals.production.traces.message_lists import Logged

# What the customer said, and the answer or the reason that there was none.
LOGGED = [
    {
        "said": "Please send the invoice for order 1002 to customer@example.com.",
        "answer": "I cannot send invoices, but you can download yours from your account.",
    },
    {
        "said": "Was card 4111 1111 1111 1111 charged twice for order 1005?",
        "answer": "I cannot see payments, so I have passed this to a colleague.",
    },
    {"said": "Is the blue tent back in stock?", "error": "The model did not answer in 30 seconds."},
]


@transaction.atomic
def add(stage: Stage) -> None:
    if Transcript.objects.filter(project=stage.project, trigger=Transcript.Trigger.TRACE).exists():
        return
    set_policy(actor=stage.owner, project=stage.project, mask=["email", "card"])
    for number, entry in enumerate(LOGGED, 1):
        turns = {"user": entry["said"], "assistant": entry.get("answer")}
        logged = Logged(
            messages=[{"role": role, "content": text} for role, text in turns.items() if text],
            id=f"chat-{number}",
            version=ACTIVE,
            error=entry.get("error"),
            metadata={"channel": "web"},
        )
        record_conversation(
            actor=stage.owner, project=stage.project, agent=stage.agent, logged=logged
        )
