"""From a file's terms to its statements, in any language that has a query file."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from spike_hooks.record.trial import Edit, edited
from spike_hooks.syntax.source import LARGEST_PARSED, Binding, Block, Comment, Source, Statement
from spike_hooks.syntax.terms import Dialect, Term, TermReader
from spike_hooks.syntax.treesitter import parse, text

# Hand-written code stays far below this, on average.
_WIDEST_LINE = 200


def is_generated(content: bytes) -> bool:
    """Too large or too dense for a person to have written it, or for us to take apart."""
    return len(content) > min(LARGEST_PARSED, _WIDEST_LINE * (content.count(b"\n") + 10))


def read_source(dialect: Dialect, path: str, content: bytes, code: bytes) -> Source | None:
    """`code` is `content` with all that is inert as spaces. None for a file that we cannot read."""
    # To Python a lone carriage return ends a line, and to git it does not.
    if is_generated(content) or b"\r" in content.replace(b"\r\n", b""):
        return None
    reader, source = TermReader(dialect, content, code), Source(path, content)
    source.dialect, source.code_lines = dialect, set()
    if reader.root.has_error:
        return None
    try:
        source.module = _block(source, reader.module(), "", False)
    except RecursionError:
        return None
    for start, end in reader.leaves:
        source.code_lines.update(range(source.line_of(start), source.line_of(max(end - 1, start)) + 1))
    for node in reader.captures.get("string", ()):
        source.string_lines.update(range(source.line_of(node.start_byte) + 1, source.line_of(node.end_byte) + 1))
    for node in reader.comments:
        is_directive = re.search(dialect.directive, text(node))
        if is_directive or re.search(dialect.silencer, text(node)):
            source.comments[source.line_of(node.start_byte)] = Comment(text(node).strip(), silences=not is_directive)
    return source


def _block(source: Source, term: Term, scope: str, in_function: bool) -> Block:
    statements = []
    for member in term.members or ():
        chain = [_statement(source, clause, scope, in_function) for clause in _clauses(member)]
        for statement in chain:
            statement.chain = chain
        statements += chain
    for statement, following in pairwise(statements):
        statement.following = following
    return Block(term, statements)


def _clauses(member: Term) -> Iterator[Term]:
    """A decorator, an `export` or an `else` before an `if` does not make it another type of statement."""
    groups: list[list[Term]] = [[]]
    for child in member.children if member.members is None and not member.word else [member]:
        groups += [[]] if "clause" in child.tags else []
        groups[-1].append(child)
    for group in groups:
        start = member.outer[0] if group is groups[0] else group[0].start
        end = member.outer[1] if group is groups[-1] else group[-1].outer[1]
        kind = group[0].word if group and "clause" in group[0].tags else member.type
        kind = "if" if any("condition" in child.tags for child in group) and group[-1].members is not None else kind
        yield Term(kind, start, end, member.tags if group is groups[0] else set(), group)


def _statement(source: Source, term: Term, scope: str, in_function: bool) -> Statement:
    title = next(term.tagged("name"), None)
    name = source.text(title).decode(errors="replace") if title else ""
    name = name[1:-1] if name.startswith(('"', "'", "`")) else name
    inner = f"{scope}{name}." if name else scope
    targets = [it for tagged in term.tagged("target") for it in _bound(tagged)]
    parameters = [it for tagged in term.tagged("parameter") for it in _bound(tagged)]
    # A caller can name a parameter too.
    binds = {Binding(inner, it.word) for it in parameters if name and "member" not in it.tags}
    for target in targets:
        if "member" in target.tags:
            binds.add(Binding(scope.rstrip(".").rpartition(".")[0] + ".", target.words[-1]))
        else:
            binds.add(Binding(scope, source.dialect.bound_name(target.word), in_function))
    # What an import binds here, it uses from elsewhere.
    declared = (
        set() if "import" in term.tags else {*parameters, *(it.children[-1] if it.children else it for it in targets)}
    )
    uses = frozenset(it.word for it in term.walk() if "identifier" in it.type and it not in declared)
    subjects = ("".join(it.words) for it in term.tagged("subject"))
    subject = name or ("the result" if "result" in term.tags else next(subjects, ""))
    blocks = [_block(source, block, inner, in_function or is_deferred) for block, is_deferred in _blocks(term, False)]
    return Statement(source, term, scope, in_function, subject, name, frozenset(binds), uses, blocks)


def _bound(term: Term) -> Iterator[Term]:
    """The names in a pattern, and the members that it assigns."""
    if "member" in term.tags or "identifier" in term.type or "string" in term.tags:
        yield term
    elif "unbound" not in term.tags:
        yield from (it for child in term.children if "unbound" not in child.tags for it in _bound(child))


def _blocks(term: Term, is_deferred: bool) -> Iterator[tuple[Term, bool]]:
    """Each with whether it is in a function, and so runs only when that is called."""
    is_deferred |= "function" in term.tags
    for child in term.children:
        is_deferred |= "function" in child.tags and not child.children
        if child.members is not None:
            yield child, is_deferred
        else:
            yield from _blocks(child, is_deferred)


def stays_valid(source: Source, edits: Sequence[Edit]) -> bool:
    """Whether the edited file is well formed. Only the definition that holds the edits is read again."""
    start, end = min(edit.start for edit in edits), max(edit.end for edit in edits)
    cuts: list[Edit] = []
    block = source.module
    while holder := next(
        (it for it in block.statements if it.name and it.term.start < start and end <= it.term.end), None
    ):
        first, last = block.statements[0].term, block.statements[-1].term
        cuts += [source.edit(first.start, holder.term.start, b""), source.edit(holder.term.end, last.end, b"")]
        if len(holder.blocks) != 1 or any(it.in_function for it in holder.blocks[0].statements[:1]):
            break
        block = holder.blocks[0]
    after, dialect = edited(source.content, [*edits, *cuts]), source.dialect
    # The file may be for a newer Python than ours.
    is_valid = dialect.is_valid(after) or not dialect.is_valid(edited(source.content, cuts))
    return is_valid and not parse(dialect.grammar, after).has_error


def only_adds_rows(old: Term, new: Term) -> bool:
    """Whether two terms are the same, except that the new one has more rows in its tables."""
    if "table" in new.tags and "table" in old.tags:
        rows = iter(map(_deep_key, new.children))
        return all(_deep_key(row) in rows for row in old.children)
    if old.key == new.key:
        return True
    is_alike = old.type == new.type and len(old.children) == len(new.children) > 0
    return is_alike and all(map(only_adds_rows, old.children, new.children))


def _deep_key(term: Term) -> int:
    return hash((term.key, *(_deep_key(member) for it in term.walk() for member in it.members or ())))
