"""Django's sessions in the database, read by a prepared query."""

from datetime import datetime
from typing import Any

from django.contrib.sessions.backends import db
from django.contrib.sessions.models import Session
from django.db.models import QuerySet
from django.utils import timezone

from evalplatform.lib.prepared import rows_of


def _unexpired(key: str, now: datetime) -> QuerySet[Any, Any]:
    return Session.objects.filter(session_key=key, expire_date__gt=now).values_list("session_data")


# Sessions are signed with this class's name, so it must stay the same as Django's.
class SessionStore(db.SessionStore):
    def load(self) -> dict[str, Any]:
        for (data,) in rows_of(_unexpired, key=self.session_key, now=timezone.now()):
            return self.decode(data)
        self._session_key = None
        return {}
