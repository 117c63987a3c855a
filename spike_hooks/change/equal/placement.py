"""Where in a file of the base a statement goes that the patch has."""

from spike_hooks.change.equal.module import Module
from spike_hooks.change.equal.nodes import Node, Range
from spike_hooks.change.equal.rewrite import Text


def _after(module: Module, statement: Node) -> Range:
    end = module.content.find(b"\n", statement.end)
    return (len(module.content),) * 2 if end < 0 else (end, end)


def before(statement: Node, text: bytes) -> tuple[Range, Text]:
    separator = b"; " if statement.indent.strip() else b"\n" + statement.indent
    return (statement.start, statement.start), Text(
        (text.rstrip(b";") if statement.indent.strip() else text) + separator
    )


def below_imports(module: Module) -> Range:
    """Text that goes here must begin and end with a line break."""
    imports = {item.statement for item in module.imports}
    place = (module.root.named[0].start,) * 2 if module.root.named else (len(module.content),) * 2
    for statement in module.root.named:
        is_directive = statement.type == "hash_bang_line" or statement.text.startswith(("'use ", '"use '))
        if not (statement in imports or is_directive or module.is_inert(statement)):
            break
        place = _after(module, statement)
    return place


def as_in_patch(old: Module, new: Module, statement: Node) -> Range:
    """After the nearest definition above `statement` that the base has too."""
    above = (name for it in new.top.values() for name in it.bindings[-1:] if name.start < statement.start)
    for name in sorted(above, key=lambda name: -name.start):
        if name not in new.import_of and (definition := old.sole_definition(old.top.get(name.text))):
            return _after(old, [*definition.statement.ancestors()][-1])
    return below_imports(old)
