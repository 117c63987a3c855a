import pytest

from spike_hooks.syntax.scopes import scopes


@pytest.mark.parametrize(
    ("path", "code", "expected"),
    [
        ("a.py", "class A:\n    @cached\n    def f(self):\n        pass\nB = 1\n", ["A", "A.f", "A.f", "A.f", None]),
        ("a.ts", "class A {\n  f(): void {\n  }\n}\nconst n = 1\n", ["A", "A.f", "A.f", "A", None]),
        ("a.js", "const f = () => {\n  return [1].map((x) => x)\n}\n", ["f", "f", "f"]),
        ("a.go", "package a\nfunc (c Cart) Total() int {\n\treturn 1\n}\n", [None, "Total", "Total", "Total"]),
        ("a.py", "def broken(:\n", [None]),
        ("a.txt", "def f():\n", [None]),
    ],
)
def test_each_line_has_the_name_of_what_it_is_in(path, code, expected):
    found = scopes(path, code.encode())
    assert [found.get(line) for line in range(1, code.count("\n") + 1)] == expected
