"""What provably cannot change behaviour, and what only looks so."""

import pytest

from spike_hooks.change.depth import depth_of_change

TYPING = "from typing import Annotated, TYPE_CHECKING, cast, overload\n"
TWICE = "if a:\n  def f():\n    x = 1\nelse:\n  def f():\n    y = 1"
INERT = [
    ("a.py", TWICE, TWICE + "\n# The end"),
    ("a.py", "def f(a):\n  return a", "def f(a: int) -> 'list[int]':\n  b: int\n  return a"),
    ("a.py", "x = 1", "from typing import Final\nx: Final = 1"),
    ("a.py", "x = f()", TYPING + "x = cast(int, f())"),
    ("a.py", "x = f()", "import typing as t\nx = t.cast('int', f())"),
    ("a.py", "def f(a): 1", TYPING + "@overload\ndef f(a: int): ...\ndef f(a): 1"),
    ("a.py", "x = 1", TYPING + "if TYPE_CHECKING:\n  import b\nx = 1"),
    ("a.py", "class A(B):\n  def f(s): 1", "class A(B):\n  def f(s) -> None: 1"),
    ("a.py", "import b\nfrom c import e, d", "from c import d, e\nimport b"),
    ("a.py", "def f():\n  id = 1\n  return id", "def f():\n  key = 1\n  return key"),
    ("a.py", "def f():\n  try: g()\n  except E as e: h(e)", "def f():\n  try: g()\n  except E as error: h(error)"),
    ("a.py", "def f(y):\n  return [x for x in y]", "def f(y):\n  return [item for item in y]"),
    ("a.py", "__version__ = '1'", "__version__ = '2'"),
    ("pyproject.toml", "[project]\nversion = '1'", "[project]\nversion = '2'"),
    ("package.json", '{"version": "1"}', '{"version": "2"}'),
    ("a.ts", "function f(a) {}", "import type {A} from 'a'\ninterface B {}\nfunction f(a: A): B {}"),
    ("a.js", "f('a', [1])", 'f("a", [\n  1,\n]);'),
    ("a.js", "if (a) f()", "if (a) {\n  f()\n}"),
]
CODE = [
    ("a.py", "def f(a): 1", "def f(a: g()): 1"),
    ("a.py", "def f(a): 1", TYPING + "def f(a: Annotated[int, B]): 1"),
    ("a.py", "@route\ndef f(a): 1", "@route\ndef f(a: int): 1"),
    ("a.py", "class A(Model):\n  x: int", "class A(Model):\n  x: str"),
    ("a.py", "@checked\nclass A:\n  def f(s, a): 1", "@checked\nclass A:\n  def f(s, a: int): 1"),
    ("a.py", "from sql import cast\nx = f()", "from sql import cast\nx = cast(f(), int)"),
    ("a.py", "def f(a): 1", TYPING + "def f(a): 1\n@overload\ndef f(a: int): ..."),
    ("a.py", "x = 1", "TYPE_CHECKING = True\nif TYPE_CHECKING:\n  import b\nx = 1"),
    ("a.py", "from a import x\nfrom b import x", "from b import x\nfrom a import x"),
    ("a.py", "import a\nf()\nimport b", "import b\nf()\nimport a"),
    ("a.py", "def f(a):\n  return a", "def f(b):\n  return b"),
    ("a.py", "def f():\n  a = 1\n  return locals()", "def f():\n  b = 1\n  return locals()"),
    ("a.py", "def f():\n  global a\n  a = 1", "def f():\n  global a\n  b = 1"),
    ("a.py", "def f():\n  a = 1\n  return b", "def f():\n  b = 1\n  return b"),
    ("a.py", "x = y = 1\ndef f():\n  return [x for x in x]", "x = y = 1\ndef f():\n  return [y for y in y]"),
    ("a.py", "__version__ = '1'", "__version__ = f()"),
    ("a.py", "'>>> f()\\n1'", "'Nothing to see.'"),
    ("a.py", "x = 1", "# coding: latin-1\nx = 1"),
    ("a.py", "if a:\n  f()\n  g()", "if a:\n  f()\ng()"),
    ("package.json", '{"dependencies": {"version": "1"}}', '{"dependencies": {"version": "2"}}'),
    ("a.ts", "class A {\n  @inject\n  x: B\n}", "class A {\n  @inject\n  x: C\n}"),
    ("a.js", "x = [a, b]", "x = [a, , b]"),
    ("a.jsx", "x = <p><a/> <b/></p>", "x = <p><a/><b/></p>"),
    ("a.js", "for (;a;) f()", "for (a;;) f()"),
    ("a.go", "package a\nfunc f() { for ; a; {} }", "package a\nfunc f() { for a; ; {} }"),
    ("a.go", "package a\nfunc f() { if a { g() }; h() }", "package a\nfunc f() { if a { g() } else { h() } }"),
    ("a.sh", "echo a b\n", "echo a\nb\n"),
    ("Dockerfile", "FROM a\n", "# syntax=other/frontend\nFROM a\n"),
]


@pytest.mark.parametrize(("path", "old", "new"), INERT)
def test_inert(path, old, new):
    assert depth_of_change(path, old.encode(), new.encode()) != "code"


@pytest.mark.parametrize(("path", "old", "new"), CODE)
def test_only_looks_inert(path, old, new):
    assert depth_of_change(path, old.encode(), new.encode()) == "code"
    assert depth_of_change(path, new.encode(), old.encode()) == "code"
