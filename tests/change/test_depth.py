"""How far a change goes."""

import pytest
from changes import change_of


@pytest.fixture
def depth_of(scratch):
    return lambda path, old, new: change_of(scratch, {path: old}, {path: new}).depth


@pytest.mark.parametrize(
    ("path", "old", "new", "depth"),
    [
        ("a.py", "x = 1\n", "\ufeff# One\r\nx = (1)\r\n", "comments"),
        ("a.py", "def f():\n  return 1\n", "def f():\n  'One.'\n  return 1\n", "inert"),
        ("a.py", "x = '''\n# a\n'''", "x = '''\n# b\n'''", "code"),
        ("a.py", "x = 1", "x = 1.0", "code"),
        ("a.py", "x = (", "x = (  # open", "code"),
        ("tool", "#!/bin/sh\nls\n", "#!/bin/bash\nls\n", "code"),
        ("tool", "#!/bin/sh\nls\n", "#!/bin/sh\n# List\nls\n", "comments"),
        ("a.sh", "cat <<E\n# a\nE\n", "cat <<E\n# b\nE\n", "code"),
        ("a.ts", "let a = 1\n", "/** A. */\nlet a = 1 // one\n", "comments"),
        ("a.ts", "let a = '// a'", "let a = '// b'", "code"),
        ("a.tsx", "<p>http://a</p>", "<p>http://b</p>", "code"),
        ("a.js", "return 1", "return\n1", "code"),
        ("a.go", "//go:build linux\npackage a", "//go:build darwin\npackage a", "code"),
        ("a.toml", "a = 1", "# A\na = 1", "comments"),
        ("a.js", "f('a', [1])", 'f("a", [\n  1,\n]);', "comments"),
        ("a.js", "if (a) f()", "if (a) {\n  f()\n}", "comments"),
        ("a.py", "x = 1", "# coding: latin-1\nx = 1", "code"),
        ("a.py", "if a:\n  f()\n  g()", "if a:\n  f()\ng()", "code"),
        ("a.js", "x = [a, b]", "x = [a, , b]", "code"),
        ("a.jsx", "x = <p><a/> <b/></p>", "x = <p><a/><b/></p>", "code"),
        ("a.js", "for (;a;) f()", "for (a;;) f()", "code"),
        ("a.go", "package a\nfunc f() { for ; a; {} }", "package a\nfunc f() { for a; ; {} }", "code"),
        (
            "a.go",
            "package a\nfunc f() { if a { g() }; h() }",
            "package a\nfunc f() { if a { g() } else { h() } }",
            "code",
        ),
        ("mail.txt", "# a", "# b", "code"),
    ],
)
def test_depth_of_a_change(depth_of, path, old, new, depth):
    assert depth_of(path, old, new) == depth
