"""The apps, middleware and templates."""

from pathlib import Path

from evalplatform.settings import environment as env

PACKAGE_DIR = Path(__file__).resolve().parent.parent
DEBUG = env.flag("DEBUG", about="Django's debug pages, which show settings. Never on a server.")

INSTALLED_APPS = [
    "evalplatform",
    "evalplatform.accounts",
    "agents",
    "evals",
    # Admin modules load with the URLs, so that a command which serves nothing skips them.
    "evalplatform.admin.apps.AdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "guardian",
    "rest_framework",
    "drf_spectacular",
    "drf_spectacular_sidecar",
]
if not env.EMBEDDED:  # It imports Redis's client, which would slow every embedded command.
    INSTALLED_APPS.append("django_rq")

MIDDLEWARE = [
    "evalplatform.operations.middleware.answer_probes",
    "evalplatform.operations.middleware.observe_requests",
    "django.middleware.security.SecurityMiddleware",
    "corsheaders.middleware.CorsMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "evalplatform.web.form_size.FormSizeMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "evalplatform.accounts.middleware.forget_roles_after_view",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "evalplatform.web.shown_project.ShownProjectMiddleware",
    "evalplatform.web.errors.DomainErrorMiddleware",
]

ROOT_URLCONF = "evalplatform.urls"
WSGI_APPLICATION = "evalplatform.wsgi.application"

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        # Inside the package in a wheel, beside it in a checkout.
        "DIRS": [PACKAGE_DIR / "templates", PACKAGE_DIR.parent / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "evalplatform.web.shell.context",
            ],
            "libraries": {
                "executions": "evals.executions.templatetags.states",
                "execution_charts": "evals.executions.templatetags.charts",
                "result_rows": "evals.executions.templatetags.rows",
                "comparisons": "evals.comparisons.templatetags",
                "matrices": "evals.matrices.templatetags",
                "reviews": "evals.reviews.templatetags",
                "production": "evals.production.templatetags",
                "releases": "evals.releases.templatetags",
            },
            "builtins": [
                "evalplatform.web.charts",
                "evalplatform.web.components",
                "evalplatform.web.filters",
                "evalplatform.web.form_state",
            ],
        },
    }
]
FORM_RENDERER = "evalplatform.web.forms.Renderer"
CSRF_FAILURE_VIEW = "evalplatform.web.errors.stale_form"

# Static files are served from the packages, so an install has no collect step.
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True

TIME_ZONE = env.text(
    "TIME_ZONE", "UTC", about="The zone of times on pages, and of a budget's month."
)
USE_I18N = False
