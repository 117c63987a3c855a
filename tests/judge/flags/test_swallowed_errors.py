import pytest

PY = "def f(text):\n    try:\n        return int(text)\n    {}\n"
JS = "function f(text) {{\n  try {{\n    return parse(text);\n  }} {}\n}}\n"
GO = "package a\n\nfunc f(text string) (n int, err error) {{\n\tn, err = parse(text)\n\t{}\n\treturn n, nil\n}}\n"
SWALLOWED = [
    ("a.py", PY.format("except Exception:\n        pass")),
    ("a.py", PY.format("except:\n        return 0")),
    ("a.py", PY.format("except (OSError, BaseException) as error:\n        return catalog.default")),
    ("a.py", "with contextlib.suppress(Exception):\n    save()\n"),
    ("a.js", JS.format("catch { /* fine */ }")),
    ("a.ts", JS.format("catch (error: unknown) { return null; }")),
    ("a.js", "await save().catch(() => {});"),
    ("a.js", "save().catch(noop);"),
    ("a.go", GO.format("if err != nil {\n\t\treturn 0, nil\n\t}")),
    ("a.go", GO.format("if err != nil {\n\t}")),
    ("a.go", GO.format("defer func() { recover() }()")),
    ("a.go", GO.format("defer func() {\n\t\tif r := recover(); r != nil {\n\t\t\tn = 0\n\t\t}\n\t}()")),
]
HANDLED = [
    ("a.py", PY.format("except ValueError:\n        return 0")),
    ("a.py", PY.format("except Exception:\n        undo()\n        raise")),
    ("a.py", PY.format("except Exception:\n        logger.exception('no number')")),
    ("a.py", PY.format("except Exception as problem:\n        future.finish(problem)")),
    ("a.py", PY.format("except Exception:\n        return {'error': 'no number'}, 400")),
    ("a.py", PY.format("except OSError:\n        with suppress(Exception):\n            undo()\n        raise")),
    ("a.py", "try:\n    import yaml\nexcept Exception:\n    yaml = None\n"),
    ("a.py", "with suppress(FileNotFoundError):\n    remove()\n"),
    ("tests/test_a.py", PY.format("except Exception:\n        pass")),
    ("a.js", JS.format("catch (e) { done(e); }")),
    ("a.js", JS.format("catch { throw new Invalid(text); }")),
    ("a.js", JS.format("catch { console.warn('no number'); }")),
    ("a.js", "function isUrl(text) { try { new URL(text); return true; } catch { return false; } }"),
    ("a.js", "try { yaml = require('yaml'); } catch {}"),
    ("a.js", "save().catch(show).catch((e) => retry(e));"),
    ("a.go", GO.format("if err != nil {\n\t\treturn 0, err\n\t}")),
    ("a.go", GO.format("if err != nil {\n\t\treturn\n\t}")),
    ("a.go", GO.format("if err != nil {\n\t\treturn 0, false\n\t}")),
    ("a.go", GO.format("if err != nil {\n\t\treturn parseSlowly(text)\n\t}")),
    ("a.go", GO.format("defer func() {\n\t\tif r := recover(); r != nil {\n\t\t\tdone <- r\n\t\t}\n\t}()")),
    ("a.go", GO.format("defer func() {\n\t\tif recover() != nil {\n\t\t\terr = ErrBad\n\t\t}\n\t}()")),
]


@pytest.mark.parametrize(("path", "text"), SWALLOWED)
def test_a_silent_blanket_handler_is_flagged(kinds, path, text):
    assert kinds({path: ""}, {path: text}) == "error-swallowed"


@pytest.mark.parametrize(("path", "text"), HANDLED)
def test_other_handlers_are_quiet(kinds, path, text):
    assert kinds({path: ""}, {path: text}) == ""


OLD = SWALLOWED[0][1]


@pytest.mark.parametrize("after", [{"a.py": "", "b.py": OLD}, {"a.py": OLD.replace("int(text)", "read(text.strip())")}])
def test_an_old_handler_is_quiet(kinds, after):
    assert kinds({"a.py": OLD}, after) == ""


def test_only_the_new_handler_is_named(flags):
    found = flags({"a.py": OLD}, {"a.py": OLD.replace("int(", "float(") + OLD})
    assert found == (("error-swallowed", "a.py", "line 4: except Exception"),)
