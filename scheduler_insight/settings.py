"""Django settings. What an operator may set is read from the environment, and listed in docs/reference.md."""

from datetime import timedelta
from pathlib import Path
from typing import Any

import django_stubs_ext
from django.http.request import split_domain_port

from . import environment
from .home import data_folder, secret_key

django_stubs_ext.monkeypatch()

HOME = data_folder()
PACKAGE = Path(__file__).resolve().parent
# A wheel carries templates/ and static/ inside the package; a checkout has them beside it.
ASSETS = PACKAGE if (PACKAGE / "templates").is_dir() else PACKAGE.parent

DEBUG = False
DEMO = False
SECRET_KEY = environment.secret("SECRET_KEY") or secret_key(HOME)
REFRESH_S = 10
# A paste of 5 MB grows when it is escaped for a form or for JSON.
DATA_UPLOAD_MAX_MEMORY_SIZE = 16 << 20
DATA_UPLOAD_MAX_NUMBER_FILES = 1
KEEP_DAYS = environment.count("KEEP_DAYS", 0, most=36_500)
DISK_GB = environment.count("DISK_GB", 0, most=10**7)
LEASE_S = environment.count("LEASE_S", 15, least=2, most=3600)
RATES_PER_MINUTE = {
    "sign-in": environment.count("SIGN_IN_RATE", 60),
    "paste": environment.count("PASTE_RATE", 300),
    "costly": environment.count("COSTLY_RATE", 120),
}
# Holds the counts for those rates.
CACHES = {"default": {"BACKEND": "django.core.cache.backends.locmem.LocMemCache", "OPTIONS": {"MAX_ENTRIES": 10_000}}}

PUBLIC = environment.address("URL")
PUBLIC_URL = PUBLIC.geturl()
PUBLIC_ORIGIN = PUBLIC._replace(path="").geturl()
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *environment.hosts("HOSTS")]
CSRF_TRUSTED_ORIGINS = [f"https://{host}" for host in environment.words("HOSTS")]
PROXIES = environment.networks("PROXIES", "127.0.0.1,::1" if PUBLIC_URL else "")
if PUBLIC_URL:
    ALLOWED_HOSTS.append(split_domain_port(PUBLIC.netloc)[0])
    CSRF_TRUSTED_ORIGINS.append(PUBLIC_ORIGIN)
FORCE_SCRIPT_NAME = PUBLIC.path or None
SESSION_COOKIE_PATH = CSRF_COOKIE_PATH = PUBLIC.path or "/"
if PUBLIC.path:
    # Another Django site on the same host may have cookies of the usual names.
    SESSION_COOKIE_NAME, CSRF_COOKIE_NAME = "insight_sessionid", "insight_csrftoken"
HSTS_S = environment.count("HSTS_S", 365 * 86400)
if PUBLIC.scheme == "https":
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = True
    SECURE_SSL_HOST = PUBLIC.netloc
    SECURE_HSTS_SECONDS = HSTS_S
# They ask for HSTS on every subdomain and for preloading, which is for the domain's owner to decide.
SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]
CSRF_FAILURE_VIEW = "scheduler_insight.web.refusals.stale_form"

DATABASES: dict[str, Any] = {
    "default": environment.database() or {"ENGINE": "django.db.backends.sqlite3", "NAME": HOME / "insight.sqlite3"}
}
if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    # Without IMMEDIATE, a transaction that reads before it writes fails at once when another is writing.
    DATABASES["default"]["OPTIONS"] = {
        "transaction_mode": "IMMEDIATE",
        "timeout": 20,
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL;",
    }
else:
    DATABASES["default"].setdefault("OPTIONS", {}).setdefault("connect_timeout", 10)
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

CACHES = {
    name: {"BACKEND": "django.core.cache.backends.locmem.LocMemCache", "LOCATION": name}
    for name in ("default", "pages")
}

CELERY_BROKER_URL = environment.broker()

INSTALLED_APPS = [
    "scheduler_insight.accounts",
    "scheduler_insight.clusters",
    "scheduler_insight.jobs",
    "scheduler_insight.catalogue",
    "scheduler_insight.shares",
    "scheduler_insight.problems",
    "scheduler_insight.trends",
    "scheduler_insight.alerts",
    "scheduler_insight.worker",
    "scheduler_insight.web",
    "scheduler_insight.api",
    "scheduler_insight.cli",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "axes",
    "django_filters",
    "django_htmx",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "rest_framework",
]
MIDDLEWARE = [
    "scheduler_insight.web.site.health.ProbeMiddleware",
    "scheduler_insight.web.site.proxy.ProxyMiddleware",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "scheduler_insight.web.zones.time_zone_middleware",
    "scheduler_insight.web.site.guards.SizeMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "scheduler_insight.web.site.proxy.ProxySignOnMiddleware",
    "scheduler_insight.web.middleware.PlainTextMiddleware",
    "scheduler_insight.accounts.middleware.SignInMiddleware",
    "scheduler_insight.web.site.guards.RateMiddleware",
    "scheduler_insight.web.refreshing.revision_middleware",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "scheduler_insight.urls"
TEMPLATES: list[dict[str, Any]] = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": [
                "django.contrib.humanize.templatetags.humanize",
                "django.templatetags.static",
                "scheduler_insight.web.templatetags.insight",
            ],
            "context_processors": [
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "django.template.context_processors.request",
                "scheduler_insight.web.context.site",
            ],
        },
    }
]

STATIC_URL = f"{PUBLIC.path}/static/"
WHITENOISE_STATIC_PREFIX = "/static/"
STATICFILES_DIRS = [ASSETS / "static"]
WHITENOISE_USE_FINDERS = True

USE_TZ = True
SITE_TIME_ZONE = environment.zone("TIME_ZONE")
TIME_ZONE = SITE_TIME_ZONE or "UTC"
USE_I18N = False

LOGIN_URL = "login"
LOGIN_REDIRECT_URL = "console"
LOGOUT_REDIRECT_URL = "login"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "scheduler_insight.accounts.lockout.UnlockOnNewPassword"},
]
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "django.contrib.auth.backends.ModelBackend",
    "scheduler_insight.accounts.oidc.OidcBackend",
]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
# By address alone, one person locks out an office. By name alone, anybody locks out the admin.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_RESET_ON_SUCCESS = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_DISABLE_ACCESS_LOG = True
AXES_SENSITIVE_PARAMETERS: list[str] = []
AXES_WHITELIST_CALLABLE = "scheduler_insight.accounts.lockout.is_exempt"
AXES_LOCKOUT_CALLABLE = "scheduler_insight.web.refusals.locked_out"

LOGIN_DOMAINS = [domain.lower().removeprefix("@") for domain in environment.words("LOGIN_DOMAINS")]
DEFAULT_ROLE = environment.choice("DEFAULT_ROLE", "user", "viewer", "none")
ROLE_GROUPS = {role: environment.groups(f"{role.upper()}_GROUPS") for role in ("user", "viewer", "operator", "admin")}
TOKEN_SIGN_ON_DAYS = environment.count("TOKEN_SIGN_ON_DAYS", 30, least=1, most=3650)

PROXY_USER_HEADER = environment.header("PROXY_USER_HEADER")
PROXY_GROUPS_HEADER = environment.header("PROXY_GROUPS_HEADER")
if PROXY_USER_HEADER and not environment.words("PROXIES"):
    environment.refuse("PROXY_USER_HEADER", "needs SCHEDULER_INSIGHT_PROXIES, the addresses that may send it")

OIDC_ISSUER = environment.issuer("OIDC_ISSUER")
OIDC_RP_CLIENT_ID = environment.text("OIDC_CLIENT_ID")
OIDC_RP_CLIENT_SECRET = environment.secret("OIDC_CLIENT_SECRET")
if OIDC_ISSUER and not (OIDC_RP_CLIENT_ID and OIDC_RP_CLIENT_SECRET):
    environment.refuse("OIDC_ISSUER", "needs SCHEDULER_INSIGHT_OIDC_CLIENT_ID and SCHEDULER_INSIGHT_OIDC_CLIENT_SECRET")
OIDC_RP_SCOPES = " ".join(
    dict.fromkeys(["openid", *environment.text("OIDC_SCOPES", "profile email").replace(",", " ").split()])
)
OIDC_RP_SIGN_ALGO = environment.choice("OIDC_ALGORITHM", "RS256", "RS384", "RS512", "ES256", "ES384", "ES512")
OIDC_CLIENT_AUTH = environment.choice("OIDC_CLIENT_AUTH", "auto", "client_secret_basic", "client_secret_post")
# No default: at many providers people can edit their own preferred_username, and the name decides whose jobs they see.
OIDC_NAME_CLAIM = environment.text("OIDC_NAME_CLAIM")
OIDC_GROUPS_CLAIM = environment.text("OIDC_GROUPS_CLAIM", "groups")
OIDC_VERIFY_SSL = environment.file("OIDC_CA_FILE") or True
OIDC_AUTHENTICATION_CALLBACK_URL = "oidc-callback"
OIDC_USE_PKCE = True
OIDC_TIMEOUT = 10

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'self'"],
        "img-src": ["'self'", "data:"],
        "form-action": ["'self'"],
        "base-uri": ["'none'"],
        "object-src": ["'none'"],
        "frame-ancestors": ["'none'"],
    }
}

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "scheduler_insight.accounts.tokens.HashedTokenAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["scheduler_insight.accounts.permissions.SignedIn"],
    "DEFAULT_RENDERER_CLASSES": ["scheduler_insight.api.renderers.MaskingRenderer"],
    "DEFAULT_PARSER_CLASSES": ["scheduler_insight.api.site.parsers.BoundedJSONParser"],
    "DEFAULT_THROTTLE_CLASSES": ["scheduler_insight.accounts.rates.Rate"],
    "DEFAULT_FILTER_BACKENDS": ["django_filters.rest_framework.DjangoFilterBackend"],
    "DEFAULT_PAGINATION_CLASS": "scheduler_insight.api.paging.Paging",
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Scheduler Insight",
    "DESCRIPTION": "Why a job waits, why it died and who holds the share.",
    "VERSION": "1",
    "OAS_VERSION": "3.1.0",
    "SERVERS": [{"url": PUBLIC.path}] if PUBLIC.path else [],
    # Left to guess, it takes /metrics into account and puts every route under one heading.
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "SERVE_INCLUDE_SCHEMA": False,
    "SERVE_PERMISSIONS": ["scheduler_insight.accounts.permissions.SignedIn"],
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    "POSTPROCESSING_HOOKS": [
        "scheduler_insight.api.schema.add_domain_types",
        "scheduler_insight.api.site.schema.add_limits",
        "scheduler_insight.api.site.schema.tell_names_apart",
        "scheduler_insight.api.site.schema.describe_tokens",
    ],
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "plain": {
            "class": "scheduler_insight.sources.secrets.LogFormatter",
            "format": "%(asctime)s %(levelname)s %(name)s: %(message)s",
        }
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django.request": {"level": "ERROR"},
        # They note who changed whose account, and who added which cluster.
        "scheduler_insight.web.site.add_cluster": {"level": "INFO"},
        "scheduler_insight.web.site.administration": {"level": "INFO"},
        "waitress.queue": {"level": "ERROR"},
        # It prints two tracebacks for each failure that a poll reports in a sentence.
        "requests_gssapi": {"level": "CRITICAL"},
    },
}
