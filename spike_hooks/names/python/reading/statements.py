"""Walks the statements that bind names: imports, assignments and definitions."""

import ast
import sys
from typing import Any

from spike_hooks.names.python.facts import (
    CLS,
    CONDITIONAL,
    MAY_LACK_IMPORT,
    MAY_LACK_MODULE,
    SELF,
    TENTATIVE,
    TYPING,
    WRITES_GLOBALS,
    LoadStep,
    Meaning,
    word_set,
)
from spike_hooks.names.python.reading import dynamics, settings, strings, values
from spike_hooks.names.python.reading.expressions import parameters
from spike_hooks.names.python.reading.flow import FlowWalker
from spike_hooks.names.python.reading.notes import ClassDraft, Value
from spike_hooks.syntax.python.nodes import last_name, text_of

# Class decorators that add no members, beyond those with two underscores at each end.
_PLAIN_DECORATORS = word_set(
    "dataclass total_ordering final unique verify runtime_checkable define frozen mutable s attrs deprecated"
)
_GENERATE_INIT = word_set("dataclass define frozen mutable s attrs")


def _receiver(method: values.Definition) -> str | None:
    """What the first parameter of a method is given."""
    decorators = " ".join(map(last_name, method.decorator_list))
    if "static" in decorators or not (method.args.posonlyargs or method.args.args):
        return None
    first = parameters(method.args)[0].arg
    is_implicit = method.name in ("__new__", "__init_subclass__", "__class_getitem__")
    return CLS if "class" in decorators or is_implicit or first == "cls" else SELF


class StatementWalker(FlowWalker):
    def _on_Expr(self, node: ast.Expr) -> None:
        self.walk(node.value)
        if isinstance(node.value, ast.Call):
            dynamics.note_call_for_effect(self, node.value)

    def _note_load_step(self, node: ast.stmt, module: str, attrs: tuple[str, ...]) -> None:
        runs_on_import = self.scope.frame is self.module and not self.flags & TYPING and not self.is_in_main_block
        if runs_on_import and module.partition(".")[0] not in sys.stdlib_module_names:
            flags = (CONDITIONAL if node.col_offset else 0) | (
                MAY_LACK_IMPORT if self.flags & (MAY_LACK_IMPORT | TENTATIVE) else 0
            )
            self.imports.append(LoadStep(node.lineno, module, attrs, flags, len(self.module.history)))

    def _on_Import(self, node: ast.Import) -> None:
        for alias in node.names:
            self.refer("import", alias.name, (), alias.lineno)
            self._note_load_step(node, alias.name, ())
            top, dot, _ = alias.name.partition(".")
            if alias.asname:
                self.bind(alias.asname, (alias.name, ()))
            else:
                # After an optional `import a.b`, a use of `a.b` is as optional.
                self.bind(top, None if dot and self.flags & MAY_LACK_MODULE else (top, ()))

    def _on_ImportFrom(self, node: ast.ImportFrom) -> None:
        module = "." * node.level + (node.module or "")
        self.refer("import", module, (), node.lineno)
        for alias in node.names:
            self._note_load_step(node, module, (alias.name,))
            if alias.name == "*":
                for earlier in self.module.values.values():  # which it may replace
                    earlier.append(None)
                self.stars.append(module)
                self.refer("star", module, (), node.lineno)
                continue
            self.refer("import", module, (alias.name,), alias.lineno)
            self.bind(alias.asname or alias.name, (module, (alias.name,)))
            self.postpones_annotations |= (module, alias.name) == ("__future__", "annotations")
            self.has_computed_exports |= (alias.asname or alias.name) == "__all__"

    def _on_Global(self, node: ast.Global) -> None:
        if self.scope is not self.module:
            self.scope.outer.update(dict.fromkeys(node.names, "global"))

    def _on_Nonlocal(self, node: ast.Nonlocal) -> None:
        for name in node.names:
            self.scope.outer[name] = "nonlocal"
            self.nonlocals.append((self.scope, name, node.lineno))

    def _on_Delete(self, node: ast.Delete | ast.Tuple | ast.List) -> None:
        for target in node.targets if isinstance(node, ast.Delete) else node.elts:
            if isinstance(target, ast.Tuple | ast.List):
                self._on_Delete(target)
            elif isinstance(target, ast.Name):
                if self.scope is self.module and not self.may_have_run_callable:
                    self.deleted_unused.add(target.id)
                self.use(target.id, (), target.lineno)
                self.declare(target.id)
                self.scope.live.discard(target.id)
            else:
                self.walk(target.value if isinstance(target, ast.Attribute) else target)

    def _on_Assign(self, node: ast.Assign) -> None:
        self.walk(node.value)
        if isinstance(node.value, ast.Subscript) and self.origin(node.value.value).startswith("typing"):
            self.read_quoted_types(node.value)
        for target in node.targets:
            self._assign_value(target, node.value)

    def _on_AugAssign(self, node: ast.AugAssign) -> None:
        # It reads the name first, so it is never the binding that makes a name exist.
        self.walk_all((node.target, node.value))
        if isinstance(node.target, ast.Name):
            self.declare(node.target.id)
            self.scope.values.setdefault(node.target.id, []).append(None)
            self._read_strings(node.target, node.value)

    def _on_AnnAssign(self, node: ast.AnnAssign) -> None:
        declared = values.annotated(self, node.annotation)
        if self.scope.kind == "class" and isinstance(node.target, ast.Name):
            # Any other value may be a descriptor, which gives instances something else.
            is_field = node.value is None or values.is_none(node.value) or last_name(node.value) == "field"
            declared = declared if is_field else None
            self.scope.values.setdefault(node.target.id, []).append(declared)
        if node.value:
            self.walk(node.value)
            self._assign_value(node.target, node.value, declared)
            if last_name(node.annotation) == "TypeAlias":
                self.read_quoted_types(node.value)
        elif not isinstance(node.target, ast.Name):
            self.assign(node.target)
        elif self.scope.kind == "class":
            self.classes[self.scope.name].declared.add(node.target.id)
        elif self.flags & TYPING:  # tells type checkers of a name that something else supplies
            self.bind(node.target.id, None)
            self.scope.at_run_time.add(node.target.id)
        else:
            self.declare(node.target.id)
        self.annotate(node.annotation, is_evaluated=self.scope.kind != "function")

    def _assign_value(self, target: ast.expr, value: ast.expr, declared: Value = None) -> None:
        self._read_strings(target, value)
        held = declared or (None if self.scope.kind == "class" else values.chain(self, value))
        if not isinstance(target, ast.Name):
            self.assign(target, held, is_none=not declared and values.is_none(value))
            return
        # The word index sees only aliases that start a line, and it must see all that are followed.
        alias = self.use_chain(value) if self.scope is self.module and target.col_offset == 0 else None
        if alias and alias.name != target.id:
            self.aliases.append((target.id, alias))
            self.bind(target.id)
            self.scope.values.setdefault(target.id, []).append(None)
        elif values.is_none(value):
            self.bind(target.id)
        else:
            self.bind(target.id, self._result_of(value) if isinstance(value, ast.Call) else None, value=held)

    def _result_of(self, call: ast.Call) -> Meaning:
        if module := strings.imported_module(call):
            return module, ()
        draft = self.enclosing_class() if self.scope.kind == "function" else None
        return (SELF, (draft.scope.name,)) if draft and last_name(call) in ("cls", "__new__") else None

    def _read_strings(self, target: ast.expr, value: ast.expr) -> None:
        name = target.id if isinstance(target, ast.Name) else ""
        if name == "__all__" and self.scope is self.module:
            strings.note_exports(self, value)
        elif name == "__slots__" and self.scope.kind == "class":
            self.classes[self.scope.name].declared.update(filter(None, map(text_of, ast.walk(value))))
        else:
            settings.note_assignment(self, target, value)
        if name and self.scope is self.module:
            self.constants[name] = None if name in self.constants else self.text(value)

    def _enter_type_parameters(self, node: ast.AST) -> bool:
        declared = getattr(node, "type_params", ())
        if declared:
            self.enter("type-parameters")
        for parameter in declared:
            self.bind(parameter.name, None)
            for child in ast.iter_child_nodes(parameter):
                if isinstance(child, ast.expr):
                    self.annotate(child, is_evaluated=False)
        return bool(declared)

    def _on_TypeAlias(self, node: Any) -> None:
        self.bind(node.name.id, None)
        is_generic = self._enter_type_parameters(node)
        self.annotate(node.value, is_evaluated=False)
        if is_generic:
            self.leave()

    def _decorate(self, decorators: list[ast.expr]) -> int:
        """Returns the flags for the body: a test that is skipped on other platforms is a branch."""
        self.walk_all(decorators)
        return CONDITIONAL if any("skip" in last_name(one).lower() for one in decorators) else 0

    def _on_FunctionDef(self, node: values.Definition) -> None:
        home, outer = self.scope, self.flags
        flags = self._decorate(node.decorator_list)
        self.walk_all((*node.args.defaults, *node.args.kw_defaults))
        self._enter_type_parameters(node)
        every = parameters(node.args)
        for annotation in (*(parameter.annotation for parameter in every), node.returns):
            self.annotate(annotation)
        function = values.function_value(self, node)
        starred = (node.args.vararg, node.args.kwarg)
        declared = [None if one in starred else values.annotated(self, one.annotation) for one in every]
        self.enter_function(node.name)
        receiver = _receiver(node) if home.kind == "class" else None
        for position, parameter in enumerate(every):
            meaning = (receiver, (home.name,)) if receiver and not position else None
            self.bind(parameter.arg, meaning, value=declared[position])
        self.run(node.body, flags)
        self.scope, self.flags = home, outer
        self._define(node, None, function)
        if node.name == "__getattr__" and home is self.module:
            self.served = dynamics.served_names(node.body)

    _on_AsyncFunctionDef = _on_FunctionDef

    def _on_ClassDef(self, node: ast.ClassDef) -> None:
        home = self.scope
        flags = self._decorate(node.decorator_list)
        decorators = {last_name(decorator) for decorator in node.decorator_list}
        if "global_enum" in decorators:
            self.dynamics |= WRITES_GLOBALS
        self._enter_type_parameters(node)
        self.walk_all((*node.bases, *node.keywords))
        bases = [self.use_chain(base.value if isinstance(base, ast.Subscript) else base) for base in node.bases]
        metaclasses = {last_name(keyword.value) for keyword in node.keywords if keyword.arg == "metaclass"}
        scope = self.enter("class", node.name)
        is_open = bool(decorators - _PLAIN_DECORATORS or metaclasses - {"ABCMeta"}) or scope.name in self.classes
        self.classes[scope.name] = ClassDraft(scope, bases, is_open)
        self.run(node.body, flags)
        is_generated = decorators & _GENERATE_INIT or "NamedTuple" in map(last_name, node.bases)
        if is_generated and ("__init__" not in scope.values or decorators & _GENERATE_INIT - {"dataclass"}):
            self.bind("__init__", None, value=values.generated_init(self, node))
        self.scope = home
        self._define(node, scope.name)

    def _define(self, node: values.Definition | ast.ClassDef, meaning: Meaning, value: Value = None) -> None:
        self.bind(node.name, meaning, value=value)
        if any(last_name(one) in ("overload", "setter") for one in node.decorator_list):
            del self.scope.values.get(node.name, [])[-1:]  # another definition says what the name holds
        if self.scope is self.module:
            self.callables.add(node.name)
            self.may_have_run_callable |= bool(node.decorator_list)
