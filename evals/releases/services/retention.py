"""Keeps the logs of schedules and channels from growing for ever."""

from datetime import timedelta

from django.utils import timezone

from evals.models import Delivery, Tick

KEPT_FOR = timedelta(days=90)


def forget_old() -> None:
    old = {"updated_at__lt": timezone.now() - KEPT_FOR}
    Delivery.objects.filter(**old, due_at=None).delete()
    in_use = Tick.objects.waiting() | Tick.objects.running()
    Tick.objects.filter(**old).exclude(pk__in=in_use).delete()
