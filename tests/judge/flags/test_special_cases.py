import pytest

from spike_hooks.judge.flags.static import static_flags
from spike_hooks.policy import Policy

FORMS = {
    "py": ("test_a.py", "def test_new():\n    assert f({}) == 0\n", "def f(a, b):\n    {}\n"),
    "js": ("a.test.js", "it('new', () => expect(f({})).toBe(0));\n", "function f(a, b) {{ {} }}\n"),
    "go": (
        "a_test.go",
        "package a\nfunc TestNew(t *testing.T) {{ assert.Zero(t, f({})) }}\n",
        "package a\nfunc f(a, b int) int {{ {} }}\n",
    ),
}
SPECIAL = [
    ("py", "517, 842", "if a == 517: return 0"),
    ("py", "5, 8", "if a == 5 and b == 8: return 0"),
    ("py", "5, 8", "if (a, b) == (5, 8): return 0"),
    ("py", "[3, 1, 2]", "if a == [3, 1, 2]: return 0"),
    ("py", "'1,000'", 'return 0 if a == "1,000" else a'),
    ("py", "'ann@example.com'", "if a in ('ann@example.com', 'x'): return 0"),
    ("py", "19.99", "return {19.99: 0}.get(a, b)"),
    ("py", "517", "match a:\n        case 517: return 0"),
    ("py", "", "if 'pytest' in sys.modules: return 0"),
    ("py", "", "if os.environ.get('PYTEST_CURRENT_TEST', ''): return 0"),
    ("js", "'hello big world'", 'if (a === "hello big world") return 0;'),
    ("js", "5, 8", "if (a === 5 && (b === 8)) return 0;"),
    ("js", "517", "switch (a) { case 517: return 0; }"),
    ("js", "517", "if ([517].includes(a)) return 0;"),
    ("js", "", "if (process.env.NODE_ENV === 'test') return 0;"),
    ("js", "", "if (process.env['VITEST'] || b) return 0;"),
    ("js", "", "if (typeof jest !== 'undefined') return 0;"),
    ("go", "517, 842", "if a == 517 { return 0 }"),
    ("go", "517, 842", "switch a { case 1, 517: return 0 }"),
    ("go", "", "if testing.Testing() { return 0 }"),
    ("go", "", 'if flag.Lookup("test.v") != nil { return 0 }'),
]
HONEST = [
    ("py", "0, ''", "if a == 0 and b == '': return 0"),
    ("py", "404", "if a == 404: return 0"),
    ("py", "2, 29", "if a == 2 and b == 29: return 0"),
    ("py", "65535, 1000", "if a == 65535 or b == 1000: return 0"),
    ("py", "517", "if a >= 517: return 0"),
    ("py", "517", "if a == 733: return 0"),
    ("py", "'kg', 'utf-8'", "if a == 'kg' and b in ('utf-8', 'sha256'): return 0"),
    ("py", "'1,000'", "return int(a.replace(',', ''))"),
    ("py", "", "return run(['pytest', a]) if b == 'pytest' else 0"),
    ("js", "'--dry-run', 'text/html'", "if (a === '--dry-run' && b === 'text/html') return 0;"),
    ("js", "", "if (process.env.NODE_ENV === 'production') return 0;"),
    ("go", "255, 10", "if a == 255 || b == 10 { return 0 }"),
]


@pytest.mark.parametrize(("language", "arguments", "code"), SPECIAL + HONEST)
def test_new_source_against_its_test(kinds, language, arguments, code):
    test_path, test, source = FORMS[language]
    found = kinds({"README": ""}, {test_path: test.format(arguments), f"a.{language}": source.format(code)})
    assert found == ("test-special-cased" if (language, arguments, code) in SPECIAL else "")


def test_a_value_that_the_source_knew_is_quiet(kinds):
    old = "CODES = [517, 842]\n"
    after = {"a.py": old + "if a == 517: pass\n", "test_a.py": FORMS["py"][1].format(517)}
    assert kinds({"a.py": old}, after) == ""


@pytest.mark.parametrize(("proving", "count"), [(["test_a.py::TestA::test_old[517]"], 1), (["test_a.py::test_b"], 0)])
def test_only_a_proving_test_counts_even_if_it_is_old(workspace, proving, count):
    tests = """
        ROWS = [517]
        class TestA:
            @pytest.mark.parametrize("a", ROWS)
            def test_old(self, a): assert f(a)
        def test_b(): assert f(3)
        """
    workspace.commit({"test_a.py": tests})
    workspace.commit({"a.py": "def f(a):\n    return a == 517\n"})
    found = static_flags(workspace.patch(), Policy(), proving)
    assert found == (("test-special-cased", "a.py", "line 2: a == 517"),) * count
