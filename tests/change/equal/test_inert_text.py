"""What provably cannot change behaviour, and what only looks so."""

import pytest
from changes import change_of, left_in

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
    ("a.py", "import b\nfrom c import e, d\nb(d, e)", "from c import d, e\nimport b\nb(d, e)"),
    ("a.py", "def f():\n  id = 1\n  return id", "def f():\n  key = 1\n  return key"),
    ("a.py", "def f():\n  try: g()\n  except E as e: h(e)", "def f():\n  try: g()\n  except E as error: h(error)"),
    ("a.py", "def f(y):\n  return [x for x in y]", "def f(y):\n  return [item for item in y]"),
    ("a.py", "__version__ = '1'", "__version__ = '2'"),
    ("a.py", "def f(a): 1", "from pathlib import Path\ndef f(a: Path): 1"),
    ("a.py", "def f(a): 1", "from typing import TypeVar\n_T = TypeVar('_T')\ndef f(a: _T) -> _T: 1"),
    ("a.py", "from typing import List\ndef f(a: List): 1", "from __future__ import annotations\ndef f(a: list): 1"),
    ("a.py", "from os import sep\nfrom os import path\nf(sep, path)", "from os import path, sep\nf(sep, path)"),
    ("a.py", "class A(B):\n  'Old.'\n  def f(s):\n    pass", "class A(B):\n  'New.'\n  def f(s):\n    'New.'"),
    (
        "a.py",
        "import functools\n@functools.cache\ndef f(): 'Old.'",
        "import functools\n@functools.cache\ndef f(): 'New.'",
    ),
    ("a.py", "def d(f): return f\n@d\ndef f(a): 'Old.'", "def d(f): return f\n@d\ndef f(a: int): 'New.'"),
    ("a.py", "def f(a): 1\nsorted(b, key=f)", "def f(a: int): 1\nsorted(b, key=f)"),
    ("a.py", "'''Old.\n\n>>> f()\n1\n'''", "'''New.\n\n>>> f()\n1\n>>> g()\n'''"),
    ("a.sh", "echo a\n", "# Says a\necho a\n"),
    ("a.ts", "import {a} from 'a'\na(b)", "import {a, type B} from 'a'\na<B>(b! as B)"),
    (
        "a.ts",
        "export class A { x = 1; f(a) {} }",
        "export type T = 1\nexport class A { private readonly x = 1; f(a?: T) {} }",
    ),
    ("pyproject.toml", "[project]\nversion = '1'", "[project]\nversion = '2'"),
    ("package.json", '{"version": "1"}', '{"version": "2"}'),
    ("a.ts", "function f(a) {}", "import type {A} from 'a'\ninterface B {}\nfunction f(a: A): B {}"),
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
    ("a.py", "'>>> f()'", "'>>> g()'"),
    ("a.py", "import typer\ndef f(a: int): 1\ntyper.run(f)", "import typer\ndef f(a: str): 1\ntyper.run(f)"),
    ("a.py", "import click\n@click.command()\ndef f(): 'Old.'", "import click\n@click.command()\ndef f(): 'New.'"),
    ("a.py", "def f(): 'Old.'\ng(f.__doc__)", "def f(): 'New.'\ng(f.__doc__)"),
    ("a.py", "class A:\n  'a'\n  def f(s): return s.__doc__", "class A:\n  'b'\n  def f(s): return s.__doc__"),
    ("a.py", "def f():\n  return x", "def f():\n  x: int\n  return x"),
    ("a.py", "def f():\n  a = g()\n  return f'{a=}'", "def f():\n  b = g()\n  return f'{b=}'"),
    (
        "a.py",
        "import gevent_patch\nfrom time import sleep\nsleep()",
        "from time import sleep\nimport gevent_patch\nsleep()",
    ),
    ("a.py", "x = 1", "import plugin\nx = 1"),
    ("a.ts", "class A { constructor(x) {} }", "class A { constructor(private x) {} }"),
    ("a.js", "import 'a'\nimport 'b'", "import 'b'\nimport 'a'"),
    ("package.json", '{"dependencies": {"version": "1"}}', '{"dependencies": {"version": "2"}}'),
    ("a.ts", "class A {\n  @inject\n  x: B\n}", "class A {\n  @inject\n  x: C\n}"),
    ("a.sh", "echo a b\n", "echo a\nb\n"),
    ("Dockerfile", "FROM a\n", "# syntax=other/frontend\nFROM a\n"),
]


@pytest.mark.parametrize(("path", "old", "new"), INERT)
def test_inert(scratch, path, old, new):
    assert not left_in(change_of(scratch, {path: old}, {path: new}))


@pytest.mark.parametrize(("path", "old", "new"), CODE)
def test_only_looks_inert(scratch, path, old, new):
    assert left_in(change_of(scratch, {path: old}, {path: new}))
    assert left_in(change_of(scratch, {path: new}, {path: old}))
