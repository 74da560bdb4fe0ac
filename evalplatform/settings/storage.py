"""Where data lives, and the keys that protect it."""

from pathlib import Path
from typing import Any

import dj_database_url
import platformdirs
from django.core.exceptions import ImproperlyConfigured

from evalplatform.lib.key_file import add_key, read_keys
from evalplatform.settings import environment as env

EMBEDDED = env.EMBEDDED
_DATABASE_URL = env.text(
    "DATABASE_URL", prefix="", about="A PostgreSQL database, which makes this a team server."
)
DATABASE_POOLER = env.flag(
    "DATABASE_POOLER",
    about="Switch it on behind a pooler in transaction mode, such as PgBouncer. Connections then "
    "keep no prepared statements or cursors.",
)
_DATA_DIR = env.text(
    "DATA_DIR",
    about="Holds the embedded database, its key and downloaded models. Without it, `evalplatform` "
    "in the user's data folder.",
)
DATA_DIR = Path(_DATA_DIR or platformdirs.user_data_dir("evalplatform")).expanduser()
KEY_FILE = DATA_DIR / "secret_key"
_GIVEN_KEY = env.text(
    "SECRET_KEY",
    about="Signs sessions and encrypts stored keys. A team server needs one, the same in every "
    "process. Embedded, one is generated.",
)


def _generated_keys() -> list[str]:
    if not KEY_FILE.exists():
        from filelock import FileLock

        DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(DATA_DIR / "setup.lock"):
            if not KEY_FILE.exists():
                add_key(KEY_FILE)
    if keys := read_keys(KEY_FILE):
        return keys
    raise ImproperlyConfigured(f"{KEY_FILE} is empty. Put its key back, or delete it.")


DATABASES: dict[str, Any]
if EMBEDDED:
    _keys = [_GIVEN_KEY] if _GIVEN_KEY else _generated_keys()
    DATABASES = {
        "default": {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": DATA_DIR / "evalplatform.sqlite3",
            "CONN_MAX_AGE": None,
            "OPTIONS": {
                # Writers queue for the lock up front, where they can wait instead of failing.
                "transaction_mode": "IMMEDIATE",
                "timeout": 60,
                "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL",
            },
        }
    }
else:
    _keys = [_GIVEN_KEY]
    if not _GIVEN_KEY:
        raise ImproperlyConfigured(
            "Set EVALPLATFORM_SECRET_KEY to the same long random text for every server and worker."
        )
    if not _DATABASE_URL.startswith(("postgres://", "postgresql://")):
        raise ImproperlyConfigured(
            "DATABASE_URL must start with postgres://. Unset, SQLite is used."
        )
    DATABASES = {
        "default": dj_database_url.parse(_DATABASE_URL, conn_max_age=600, conn_health_checks=True)
    }
    # Or a host that has gone silent would hold each request, and /readyz, for minutes.
    DATABASES["default"].setdefault("OPTIONS", {}).setdefault("connect_timeout", 5)
    DATABASES["default"]["DISABLE_SERVER_SIDE_CURSORS"] = DATABASE_POOLER

SECRET_KEY = _keys[0]
SECRET_KEY_FALLBACKS = env.items(
    "SECRET_KEY_FALLBACKS",
    about="Earlier secret keys, separated by commas, which still open sessions and stored keys.",
)
_ENCRYPTION_KEYS = env.items(
    "ENCRYPTION_KEYS",
    about="Keys for stored keys alone, separated by commas. The first encrypts, in place of the "
    "secret key; the others only decrypt.",
)
ENCRYPTION_KEYS = [*_ENCRYPTION_KEYS, *_keys, *SECRET_KEY_FALLBACKS]
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
