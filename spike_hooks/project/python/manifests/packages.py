"""Which distribution supplies an imported module. Nothing in a tree says so, so this goes by names."""

import ast
import re
import sys

from spike_hooks.syntax.python.parsing import parse

MAY_DECLARE = ("*setup.py", "*.lock", "*pylock*.toml", "*environment*.y*ml", "*meta.yaml", "*pixi.toml", ".gitignore")

# In the standard library of some other Python than ours, or there without being asked for.
_ALWAYS_THERE = """annotationlib compression aifc asynchat asyncore audioop cgi cgitb chunk crypt distutils imghdr imp
    lib2to3 mailcap msilib nis nntplib pipes smtpd sndhdr spwd sunau telnetlib uu xdrlib profiling __main__ pip
    setuptools pkg_resources"""
# The well-known distributions that are named unlike their modules, with what they are known to bring along.
_MODULES = {
    "attrs": "attr attrs",
    "beautifulsoup4": "bs4",
    "biopython": "Bio",
    "boto3": "boto3 botocore",
    "celery": "celery kombu billiard",
    "django": "django asgiref",
    "djangorestframework": "rest_framework",
    "djangorestframework-simplejwt": "rest_framework_simplejwt",
    "fastapi": "fastapi starlette pydantic",
    "flask": "flask werkzeug jinja2 markupsafe itsdangerous click",
    "jinja2": "jinja2 markupsafe",
    "matplotlib": "matplotlib mpl_toolkits pylab",
    "mysqlclient": "MySQLdb",
    "opencv-contrib-python": "cv2",
    "opencv-python": "cv2",
    "opencv-python-headless": "cv2",
    "pillow": "PIL",
    "protobuf": "google",
    "pycryptodome": "Crypto",
    "pygobject": "gi",
    "pyjwt": "jwt",
    "pymongo": "pymongo bson gridfs",
    "pymupdf": "fitz pymupdf",
    "python-dateutil": "dateutil",
    "python-dotenv": "dotenv",
    "pywin32": "win32api win32com win32con win32file win32gui pythoncom pywintypes",
    "pyyaml": "yaml",
    "requests": "requests urllib3",
    "scikit-image": "skimage",
    "scikit-learn": "sklearn",
    "sphinx": "sphinx docutils",
}
_CONDITIONS = r"TYPE_CHECKING|MYPY|sys\.|os\.name|platform|find_spec|(?i:\b_?(has|have)_|available|installed)"


def imports(_path: str, text: str) -> set[str]:
    module = parse(text) if "import" in text and "# /// script" not in text else None  # a script declares its own
    found, pending = set[str](), list[ast.AST](module.body if module else ())
    for node in pending:  # grows as blocks are entered
        if isinstance(node, ast.Import):
            found.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            found.add(node.module or "")
        elif not isinstance(node, ast.expr) and not _makes_optional(node):
            pending += ast.iter_child_nodes(node)
    outermost = {name.partition(".")[0] for name in found if not name.startswith("_")}
    return outermost - sys.stdlib_module_names - set(_ALWAYS_THERE.split())


def _makes_optional(node: ast.AST) -> bool:
    if isinstance(node, ast.Try):
        caught = (ast.unparse(handler.type) if handler.type else "Exception" for handler in node.handlers)
        return any(re.search(r"ImportError|ModuleNotFoundError|\b(Base)?Exception", name) for name in caught)
    if isinstance(node, ast.With):
        return any("suppress(" in ast.unparse(item) for item in node.items)
    return isinstance(node, ast.If) and bool(re.search(_CONDITIONS, ast.unparse(node.test)))


def modules_of(package: str) -> list[str]:
    return _MODULES.get(package, package.replace("-", "_")).split()[:1]


def may_supply(package: str, module: str) -> bool:
    """As `python-dateutil` does `dateutil`, and `django-filter` does `django_filters`."""
    if package.startswith("types-") or package.endswith("-stubs"):
        return False
    one, other = (re.sub(r"[-_.]", "", name).lower() for name in (package, module))
    stem = re.sub(r"^(python|django|py)|(python|py|binary|client|sdk)$", "", one)
    return module in _MODULES.get(package, "").split() or other in one or (len(stem) > 3 and stem in other)
