"""The product's settings, on a scratch folder. TEST_DATABASE_URL runs the tests on PostgreSQL."""

import atexit
import os
import shutil
import tempfile

import dj_database_url

for inherited in ("DATABASE_URL", "REDIS_URL"):
    os.environ.pop(inherited, None)
os.environ["EVALPLATFORM_DATA_DIR"] = scratch = tempfile.mkdtemp(prefix="evalplatform-tests-")
atexit.register(shutil.rmtree, scratch, ignore_errors=True)

from evalplatform.settings import *  # noqa: E402, F403
from evalplatform.settings import DATABASES, INSTALLED_APPS  # noqa: E402

if url := os.environ.get("TEST_DATABASE_URL"):
    DATABASES["default"] = dj_database_url.parse(url)
    DATABASES["default"]["TEST"] = {"NAME": f"test_{os.getpid()}"}
else:
    # A file, since the engine's threads each open a connection of their own.
    DATABASES["default"]["TEST"] = {"NAME": f"{scratch}/tests.sqlite3"}

INSTALLED_APPS.append("django_rq")
DISPATCH_BACKEND = "tests.support.jobs.collect"
# Otherwise every test client lists all the static files before its first request.
WHITENOISE_AUTOREFRESH = True
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
