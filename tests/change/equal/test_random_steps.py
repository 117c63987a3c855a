"""Random safe steps give an equal program. With one more token altered, they never do."""

import ast
import random
import re

import pytest
from changes import change_of, left_in

SHOP = """
import math
import re
from decimal import Decimal

_CURRENCY = "EUR"
_OLD_RATE = 17

def _clean(text):
    digits = re.sub("[^0-9.]", "", text)
    return digits or "0"

def _old_tax(net):
    return net * _OLD_RATE // 100

def _bulk(count, size):
    boxes = math.ceil(count / size)
    return boxes >= 12 and count % size != 1

def price(text):
    amount = Decimal(_clean(text))
    if amount < 5:
        raise ValueError(amount)
    return format(round(amount, 2)) + _CURRENCY

class Cart:
    def __init__(self, rows):
        self._rows = [row for row in rows if row.count > 0]

    def _net(self):
        total = 0
        for entry in self._rows:
            total += entry.cents * entry.count
        return max(abs(total), 99)

    def pay(self):
        return self._net() - 300 if _bulk(len(self._rows), 6) else self._net()
"""
BEFORE = {"shop/__init__.py": "", "shop/core.py": ast.unparse(ast.parse(SHOP))}
PRIVATE = ("_CURRENCY", "_clean", "_bulk", "_rows", "_net", "digits", "boxes", "amount", "total", "entry", "row")
ALTERED = {">=": ">", "<": "<=", ">": "<", "!=": "==", "+": "-", "-": "+", "*": "+", "or": "and", "and": "or"}
ALTERED |= {"max": "min", "12": "13", "99": "98", "300": "30", "size": "count", "ceil": "floor", "cents": "count"}


def functions(module):
    return [node for node in ast.walk(module) if isinstance(node, ast.FunctionDef)]


def delete_dead_code(files, rng):
    body = files["shop/core.py"].body
    body[:] = [node for node in body if "_OLD_RATE" not in ast.unparse(node)]


def annotate(files, rng):
    function = rng.choice(functions(files["shop/core.py"]))
    function.args.args[-1].annotation = function.returns = ast.Name("object")
    function.body.insert(0, ast.Expr(ast.Constant("Does its job.")))


def shuffle(files, rng):
    module = files["shop/core.py"]
    body = rng.choice([module.body, *(node.body for node in module.body if isinstance(node, ast.ClassDef))])
    kind = rng.choice([ast.Import | ast.ImportFrom, ast.FunctionDef | ast.ClassDef])
    places = [place for place, node in enumerate(body) if isinstance(node, kind)]
    for place, node in zip(places, rng.sample([body[place] for place in places], len(places)), strict=True):
        body[place] = node


def extract_constant(files, rng):
    number = rng.choice(["5", "99", "300"])
    text = re.sub(rf"\b{number}\b", f"_N{number}", ast.unparse(files["shop/core.py"]))
    files["shop/core.py"] = ast.parse(text.replace("\n_CURRENCY =", f"\n_N{number} = {number}\n_CURRENCY ="))


def extract_local(files, rng):
    text = ast.unparse(files["shop/core.py"])
    files["shop/core.py"] = ast.parse(text.replace("return max(abs(total)", "net = abs(total); return max(net"))


def move(files, rng):
    name, needed = rng.choice([("_clean", "import re"), ("_bulk", "import math")])
    body = files["shop/core.py"].body
    (function,) = (node for node in body if getattr(node, "name", "") == name)
    body[:] = [node for node in body if node is not function and ast.unparse(node) != needed]
    body.insert(0, ast.parse(f"from shop._parts import {name}").body[0])
    files["shop/_parts.py"] = ast.Module([*ast.parse(needed).body, function], [])


def refactored(rng):
    trees = {path: ast.parse(text) for path, text in BEFORE.items()}
    for step in rng.sample([delete_dead_code, annotate, shuffle, extract_constant, extract_local, move], 3):
        step(trees, rng)
    files = {path: ast.unparse(tree) for path, tree in trees.items()}
    for name in rng.sample(PRIVATE, 3):
        files = {path: re.sub(rf"\b{name}\b", f"{name}2", text) for path, text in files.items()}
    return files


@pytest.mark.parametrize("seed", range(25))
def test_safe_steps_are_equal_and_one_more_token_is_not(scratch, seed):
    rng = random.Random(seed)
    after = refactored(rng)
    change = change_of(scratch, BEFORE, after)
    assert not left_in(change), (after, change.equal.listed)

    tokens = [(path, it) for path, text in after.items() for it in re.finditer(r"\w+|(?<= )[-+*<>!=]+(?= )", text)]
    path, token = rng.choice([(path, token) for path, token in tokens if token[0] in ALTERED])
    after[path] = after[path][: token.start()] + ALTERED[token[0]] + after[path][token.end() :]
    assert left_in(change_of(scratch, BEFORE, after)), after
