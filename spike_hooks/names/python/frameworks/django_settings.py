"""Settings that code reads from `django.conf.settings`, and that the patch took out of the settings module."""

from collections.abc import Iterator
from posixpath import dirname, join

from spike_hooks.model import Finding
from spike_hooks.names.python import facts as model
from spike_hooks.names.python.facts import closest, word_set
from spike_hooks.names.python.pair import TreePair
from spike_hooks.names.python.providers import is_assigned_anywhere
from spike_hooks.names.python.resolving import Module

_TELLING = word_set("INSTALLED_APPS DATABASES ROOT_URLCONF MIDDLEWARE")
# Django has a default for these, and for those that start so.
_DEFAULTS = word_set(
    """ABSOLUTE_URL_OVERRIDES ADMINS ALLOWED_HOSTS APPEND_SLASH AUTHENTICATION_BACKENDS AUTH_PASSWORD_VALIDATORS
    AUTH_USER_MODEL CACHES DATABASES DATABASE_ROUTERS DATETIME_FORMAT DATETIME_INPUT_FORMATS DATE_FORMAT
    DATE_INPUT_FORMATS DEBUG DEBUG_PROPAGATE_EXCEPTIONS DECIMAL_SEPARATOR DEFAULT_AUTO_FIELD DEFAULT_CHARSET
    DEFAULT_CONTENT_TYPE DEFAULT_EXCEPTION_REPORTER DEFAULT_EXCEPTION_REPORTER_FILTER DEFAULT_FILE_STORAGE
    DEFAULT_FROM_EMAIL DEFAULT_INDEX_TABLESPACE DEFAULT_TABLESPACE DISALLOWED_USER_AGENTS EMAIL_BACKEND
    EMAIL_HOST EMAIL_HOST_PASSWORD EMAIL_HOST_USER EMAIL_PORT EMAIL_SSL_CERTFILE EMAIL_SSL_KEYFILE
    EMAIL_SUBJECT_PREFIX EMAIL_TIMEOUT EMAIL_USE_LOCALTIME EMAIL_USE_SSL EMAIL_USE_TLS FILE_CHARSET
    FIRST_DAY_OF_WEEK FIXTURE_DIRS FORCE_SCRIPT_NAME FORMAT_MODULE_PATH FORMS_URLFIELD_ASSUME_HTTPS
    FORM_RENDERER IGNORABLE_404_URLS INSTALLED_APPS INTERNAL_IPS LANGUAGES LANGUAGES_BIDI LANGUAGE_CODE
    LOCALE_PATHS LOGGING LOGGING_CONFIG LOGIN_REDIRECT_URL LOGIN_URL LOGOUT_REDIRECT_URL MANAGERS MEDIA_ROOT
    MEDIA_URL MESSAGE_STORAGE MIDDLEWARE MIDDLEWARE_CLASSES MIGRATION_MODULES MONTH_DAY_FORMAT NUMBER_GROUPING
    PASSWORD_HASHERS PASSWORD_RESET_TIMEOUT PASSWORD_RESET_TIMEOUT_DAYS PREPEND_WWW SECRET_KEY
    SECRET_KEY_FALLBACKS SERVER_EMAIL SETTINGS_MODULE SHORT_DATETIME_FORMAT SHORT_DATE_FORMAT
    SIGNED_COOKIE_LEGACY_SALT_FALLBACK SIGNING_BACKEND SILENCED_SYSTEM_CHECKS STATICFILES_DIRS
    STATICFILES_FINDERS STATICFILES_STORAGE STATIC_ROOT STATIC_URL STORAGES TASKS TEMPLATES
    TEST_NON_SERIALIZED_APPS TEST_RUNNER THOUSAND_SEPARATOR TIME_FORMAT TIME_INPUT_FORMATS TIME_ZONE
    URLIZE_ASSUME_HTTPS USE_I18N USE_L10N USE_THOUSAND_SEPARATOR USE_TZ USE_X_FORWARDED_HOST
    USE_X_FORWARDED_PORT WSGI_APPLICATION X_FRAME_OPTIONS YEAR_MONTH_FORMAT"""
)
_DEFAULT_STARTS = (
    "CSRF_",
    "SESSION_",
    "SECURE_",
    "LANGUAGE_COOKIE_",
    "FILE_UPLOAD_",
    "DATA_UPLOAD_",
    "CACHE_MIDDLEWARE_",
)


def _is_settings(pair: TreePair, path: str) -> bool:
    """An app's own `settings.py`, which only gives defaults, is not."""
    tree, folder = pair.old.tree, dirname(path)
    family = [join(folder, name) for name in tree.folder(folder)] if folder.endswith("settings") else [path]
    family += [one.source for one in pair.old.star_sources(Module(path)) if isinstance(one, Module)]
    return any(not _TELLING.isdisjoint(tree.facts(one).names) for one in family)


def _is_still_set(pair: TreePair, source: str, name: str, reader: str) -> bool:
    tree = pair.new.tree
    for path in {source, *pair.changed}:
        facts = tree.facts(path)
        if path == source or "settings" in path:
            # An optional star import, as of local settings, does not supply the name to everybody.
            stars = (ref for ref in facts.refs if ref.kind == "star" and not ref.flags & model.MAY_LACK_MODULE)
            is_starred = any(pair.new.exported(pair.new.link(path, (ref.module, ())), name) for ref in stars)
            if is_starred or facts.error or facts.dynamics & model.MAKES_NAMES:
                return True
    for path in pair.words.mentioning(name):
        facts, text = tree.facts(path), tree.text(path)
        is_defined = name in facts.names or any(name in one.members for one in facts.classes.values())
        is_new = path in pair.changed and name not in pair.old.tree.text(pair.old_path(path))
        may_be_settings = is_new or "settings" in path or not _TELLING.isdisjoint(facts.names)
        is_passed = f"{name}=" in text and (path == reader or "configure(" in text)
        if (is_defined and may_be_settings and (pair.is_test(reader) or not pair.is_test(path))) or is_passed:
            return True
    return is_assigned_anywhere(pair, reader, name) or _has_app_default(pair, name)


def _has_app_default(pair: TreePair, name: str) -> bool:
    """With django-appconf, a class's `LIMIT` is the default of `SHOP_LIMIT`."""
    classes = (one for path in pair.words.mentioning("AppConf") for one in pair.new.tree.facts(path).classes.values())
    return any(name.endswith(f"_{member}") for one in classes for member in one.members)


def lost_settings(pair: TreePair, changed: list[str]) -> Iterator[Finding]:
    old, new = pair.old.tree, pair.new.tree
    sources = [path for path in changed if _is_settings(pair, path)]
    gone = {name: path for path in sources for name in old.facts(path).names.keys() - new.facts(path).names.keys()}
    for name, source in sorted(gone.items()):
        if not name.isupper() or name in _DEFAULTS or name.startswith(_DEFAULT_STARTS):
            continue
        for path in sorted(pair.words.mentioning(name, ["settings"])):
            reads = (ref for ref in new.facts(path).refs if ref.parts[:4] == ("django", "conf", "settings", name))
            ref = next((one for one in reads if not one.flags & model.MAY_LACK_ATTRIBUTE), None)
            # The settings of a reusable app's tests say nothing about those of the projects that use it.
            if ref and (pair.is_test(path) or not pair.is_test(source)) and not _is_still_set(pair, source, name, path):
                similar = closest(name, new.facts(source).names.keys() - old.facts(source).names.keys(), 0.5)
                message = f"{source} no longer sets {name}" + (f"; did you mean {similar}?" if similar else "")
                yield Finding("names", "django-setting", path, ref.line, name, message)
