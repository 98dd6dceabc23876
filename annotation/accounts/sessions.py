"""Django's own sessions and users, read by prepared statements, since every answer needs both.

Each stored session holds the Python path of `Backend`, so moving or renaming it needs a migration.
"""

from typing import Any

from django.contrib.auth.backends import ModelBackend
from django.contrib.auth.models import User
from django.contrib.sessions.backends import db

from annotation.db import prepared

LIVE = "SELECT session_data FROM django_session WHERE session_key = %s AND expire_date > clock_timestamp()"


class SessionStore(db.SessionStore):
    def load(self) -> dict[str, Any]:
        rows = prepared.rows(LIVE, [self.session_key])
        return self.decode(rows[0][0]) if rows else super().load()


class Backend(ModelBackend):
    def get_user(self, user_id: int) -> User | None:
        rows = prepared.objects((User,), "auth_user t0 WHERE id = %s AND is_active", [user_id])
        return rows[0][0] if rows else None
