"""What the web server accepts, and what browsers may do with its pages."""

from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

from evalplatform.settings import environment as env
from evalplatform_sdk.lib.limits import LIMITS

BASE_URL = env.text(
    "BASE_URL",
    "http://127.0.0.1:8000",
    about="The address that people use. Links start with it, and `https` turns on secure cookies, "
    "HSTS and a redirect. Without it, `serve` takes the address that it listens on.",
).rstrip("/")
_base = urlsplit(BASE_URL)
if _base.scheme not in ("http", "https") or not _base.hostname or _base.path:
    raise ImproperlyConfigured(
        "EVALPLATFORM_BASE_URL must be a scheme and a host, such as https://evals.example.com."
    )
ALLOWED_HOSTS = [
    *env.items("ALLOWED_HOSTS", about="More host names to answer to, separated by commas."),
    _base.hostname,
    "localhost",
    "127.0.0.1",
    "[::1]",
]
CSRF_TRUSTED_ORIGINS = [BASE_URL]

CORS_ALLOWED_ORIGINS = env.items(
    "CORS_ORIGINS",
    about="The origins whose pages may call the REST and GraphQL APIs with a token, separated by "
    "commas, such as `https://app.example.com`.",
)
for _origin in map(urlsplit, CORS_ALLOWED_ORIGINS):
    if _origin.scheme not in ("http", "https") or not _origin.hostname or _origin.path:
        raise ImproperlyConfigured(
            "Each of EVALPLATFORM_CORS_ORIGINS must be a scheme and a host, such as "
            "https://app.example.com."
        )
CORS_URLS_REGEX = r"^/(api/v1/.*|graphql)$"
# Cookies are never allowed, so any header is safe, and clients send some of their own.
CORS_ALLOW_HEADERS = ["*", "authorization"]
CORS_EXPOSE_HEADERS = ["*"]

# The server speaks plain HTTP, so an https address means that a proxy in front of it holds TLS.
_HTTPS = _base.scheme == "https"
SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https") if _HTTPS else None
SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = _HTTPS
SECURE_SSL_HOST = _base.netloc
SECURE_HSTS_SECONDS = env.number(
    "HSTS_SECONDS",
    30 * 24 * 60 * 60,
    least=0,
    about="How long browsers insist on HTTPS for the host and its subdomains; 0 sends no HSTS.",
)
SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

# The editors of cases and tools post several fields for each message and parameter.
DATA_UPLOAD_MAX_NUMBER_FIELDS = 10_000
DATA_UPLOAD_MAX_MEMORY_SIZE = LIMITS.max_upload_bytes

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'self'"],
        "img-src": ["'self'", "data:"],
        "base-uri": ["'none'"],
        "object-src": ["'none'"],
        "frame-ancestors": ["'none'"],
    }
}

WEB_PROCESSES = env.number("WEB_PROCESSES", 2, about="The processes of a team server's `serve`.")
WEB_THREADS = env.number(
    "WEB_THREADS",
    env.ByMode(embedded=16, team=8),
    about="The requests that a process answers at once. Each holds a database connection.",
)
