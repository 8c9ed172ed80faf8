"""Builds a plugin file from a solver that a script or a notebook defines.

The file has the solver's function and what that refers to: functions, classes, imports and scalar constants.
It has no other statement of the script, and no array or other object, since those may be the user's data.
"""

import ast
import builtins
import dis
import inspect
import linecache
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import reduce
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from ...model.solver import Solver
from ...registry import solver as solver_decorator
from ..plugins.dependencies import is_local_module
from ..plugins.serialization import get_definition

MAX_CONSTANT_LENGTH = 8  # of a tuple; a longer one may be data
_OMITTED_DECLARATIONS = ("name", "warm_up", "is_self_contained")  # the last two matter only for built-in solvers

type _Definition = ast.FunctionDef | ast.ClassDef | ast.Lambda


def extract_plugin(solver: Solver) -> tuple[str, list[str]]:
    """The text of the file, and the reasons why it is incomplete. The solver's options are not part of it."""
    definition = get_definition(solver)
    extractor = _Extractor(getattr(definition, "__module__", None))
    try:
        if definition is solver.function:
            extractor.add_solver(solver)
        else:
            extractor.add_value(solver.name, definition)
    except Exception as error:  # inspecting a user's object can run any code, and that must not stop the benchmark
        extractor.errors.append(f"inspecting it raised {type(error).__name__}")
    header = '"""Extracted by svmbench from the script or notebook that defined this solver."""'
    imports = "\n".join(sorted(extractor.imports))
    text = "\n\n\n".join([f"{header}\n\n{imports}", *extractor.statements]) + "\n"
    try:
        compile(text, "plugin", "exec")
    except SyntaxError as error:
        extractor.errors.append(f"its source is not valid outside its enclosing function ({error.msg})")
    return text, list(dict.fromkeys(extractor.errors))


class _Extractor:
    """Emits each statement after those that it depends on. `script_name` is the module that defines the solver."""

    def __init__(self, script_name: str | None) -> None:
        self.imports = {"import svmbench"}
        self.statements: list[str] = []
        self.errors: list[str] = []
        module = sys.modules.get(script_name or "")
        self._script_names = {"__main__"} if module and not is_local_module(module) else {"__main__", script_name}
        self._values: dict[str, Any] = {"svmbench": sys.modules["svmbench"]}
        self._string_literals: set[str] = set()

    def add_solver(self, solver: Solver) -> str:
        """Returns the name to which the solver is bound."""
        decorator = f"svmbench.solver({', '.join([repr(solver.name), *self._format_declarations(solver)])})"
        function = solver.function
        if self._is_script_function(function) and function.__name__ != "<lambda>":
            name: str = inspect.unwrap(function).__code__.co_name
            if self._bind_name(name, solver):
                self._add_function(name, function, f"@{decorator}\n")
            return name
        name = f"solver_{len(self._values)}"
        self._bind_name(name, solver)
        self.add_value(f"{name}_function", function)
        self.statements.append(f"{name} = {decorator}({name}_function)")
        return name

    def _format_declarations(self, solver: Solver) -> Iterator[str]:
        for name, parameter in inspect.signature(solver_decorator).parameters.items():
            value = getattr(solver, name, parameter.default)
            value = tuple(sorted(value)) if isinstance(value, frozenset) else value
            if name in _OMITTED_DECLARATIONS or value == parameter.default or value == {}:
                continue
            if name == "ladder":
                value = tuple(item.item() if isinstance(item, np.generic) else item for item in value)
            text = repr(str(value) if isinstance(value, str) else value)
            if not _is_literal(text):
                self.errors.append(f"its declaration {name} is not a literal")
                continue
            yield f"{name}={text}"

    def _bind_name(self, name: str, value: Any) -> bool:
        """Whether `name` is new. All scopes of the script become one, so a name cannot have two values."""
        if name not in self._values:
            self._values[name] = value
            return True
        if self._values[name] is not value:
            self.errors.append(f"it uses two different values named {name}")
        return False

    def add_value(self, name: str, value: Any) -> None:
        if isinstance(value, Solver) and not self._find_import(value):
            if self._values.get(name) is not value:
                solver_name = self.add_solver(value)
                if name != solver_name and self._bind_name(name, value):
                    self.statements.append(f"{name} = {solver_name}")
            if value.options:
                self.errors.append(f"it uses the solver {name}, which has options")
        elif not self._bind_name(name, value):
            return
        elif isinstance(value, ModuleType) and value.__name__ not in self._script_names:
            self.imports.add(f"import {value.__name__}" + ("" if name == value.__name__ else f" as {name}"))
        elif (constant := self._format_constant(value)) is not None:
            self.statements.append(f"{name} = {constant}")
        elif self._is_script_function(value):
            self._add_function(name, value)
        elif isinstance(value, type) and value.__module__ in self._script_names:
            self._add_class(name, value)
        elif location := self._find_import(value):
            module_name, attribute, suffix = location
            self.imports.add(f"from {module_name} import {attribute}" + ("" if name == attribute else f" as {name}"))
            if suffix:
                self.statements.append(f"{name} = {name}{suffix}")
        else:
            self.errors.append(f"it uses the variable {name} ({type(value).__name__}), whose value is not stored")

    def _is_script_function(self, value: Any) -> bool:
        function = inspect.unwrap(value) if callable(value) and not isinstance(value, type) else None
        return isinstance(function, FunctionType) and function.__module__ in self._script_names

    def _find_import(self, value: Any) -> tuple[str, str, str] | None:
        """The module and the attribute that have `value`, and ".function" if that attribute is its Solver."""
        original = value.function if isinstance(value, Solver) else value
        module_name, attribute = getattr(original, "__module__", None), getattr(original, "__name__", None)
        if not isinstance(module_name, str) or not isinstance(attribute, str) or module_name in self._script_names:
            return None
        candidate = getattr(sys.modules.get(module_name), attribute, None)
        if candidate is value:
            return module_name, attribute, ""
        is_solver_function = isinstance(candidate, Solver) and candidate.function is value
        return (module_name, attribute, ".function") if is_solver_function else None

    def _format_constant(self, value: Any) -> str | None:
        """A string must be a literal of the script, since any other may come from the environment or the data."""
        value = value.item() if isinstance(value, np.generic) else value
        if type(value) is str:
            return repr(value) if value in self._string_literals and not os.path.isabs(value) else None
        if type(value) is float:
            return repr(value) if np.isfinite(value) else f"float('{value}')"
        if value is None or type(value) in (bool, int) or (type(value) in (list, dict, set) and not value):
            return repr(value)
        if type(value) is tuple and len(value) <= MAX_CONSTANT_LENGTH:
            items = [None if isinstance(item, tuple) else self._format_constant(item) for item in value]
            return None if None in items else f"({''.join(f'{item}, ' for item in items).rstrip()})"
        return None

    def _add_function(self, name: str, value: Any, prefix: str = "") -> None:
        """`value` is a function, or the result of its decorators. `prefix` replaces a decorator `svmbench.solver`."""
        function = inspect.unwrap(value)
        code = function.__code__
        node, lines = self._find_definition(code.co_filename, code.co_name, code.co_firstlineno)
        if not isinstance(node, ast.FunctionDef | ast.Lambda):
            self.errors.append(f"the source of {code.co_name} is not available")
            return
        namespace = dict(function.__globals__)
        for variable, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # not assigned yet
                namespace[variable] = cell.cell_contents
        has_replaced_defaults = self._replace_defaults(node, function)
        if isinstance(node, ast.Lambda):
            if value is not function:
                self.errors.append(f"{name} is a lambda that another function wraps")
            self._add_statement(f"{name} = {ast.unparse(node)}", namespace)
            return
        decorators = [] if value is function else _list_inner_decorators(node, namespace)
        if value is not function and not decorators:
            self.errors.append(f"{node.name} is wrapped by a call rather than by a decorator")
        node.decorator_list = []
        # The original text has the comments, but an indented one cannot be dedented if it has a multi-line string.
        is_verbatim = not node.col_offset and not has_replaced_defaults
        text = "".join(lines[node.lineno - 1 : node.end_lineno]).rstrip() if is_verbatim else ast.unparse(node)
        if name != node.name:
            self._bind_name(node.name, value)
        self._add_statement(prefix + "".join(f"@{ast.unparse(item)}\n" for item in decorators) + text, namespace)
        if name != node.name:
            self.statements.append(f"{name} = {node.name}")

    def _replace_defaults(self, node: ast.FunctionDef | ast.Lambda, function: FunctionType) -> bool:
        """A default was evaluated when the function was defined, and its variables may have changed since."""
        keyword_values = [(function.__kwdefaults__ or {}).get(argument.arg) for argument in node.args.kwonlyargs]
        groups: list[tuple[list[Any], Any]] = [
            (node.args.defaults, function.__defaults__ or ()),
            (node.args.kw_defaults, keyword_values),
        ]
        is_changed = False
        for expressions, values in groups:
            for index, (expression, value) in enumerate(zip(expressions, values, strict=False)):
                if expression and not _is_literal(expression):
                    if (text := self._format_constant(value)) is None:
                        text = f"default_{len(self._values)}"
                        self.add_value(text, value)
                    expressions[index], is_changed = ast.parse(text, mode="eval").body, True
        return is_changed

    def _add_class(self, name: str, value: type) -> None:
        # A notebook's class has no file, but its methods have.
        methods = [item for item in vars(value).values() if isinstance(item, FunctionType)]
        namespace = vars(sys.modules[value.__module__]) if value.__module__ in sys.modules else {}
        for filename in [*(method.__code__.co_filename for method in methods), namespace.get("__file__", "")]:
            node, _ = self._find_definition(filename, value.__name__, getattr(value, "__firstlineno__", 0))
            if node and name == value.__qualname__:
                self._add_statement(ast.unparse(node), namespace)
                return
        self.errors.append(f"the source of the class {name} is not available at the top level")

    def _find_definition(self, filename: str, name: str, line_number: int) -> tuple[_Definition | None, list[str]]:
        lines = linecache.getlines(filename)
        try:
            nodes = list(ast.walk(ast.parse("".join(lines))))
        except SyntaxError:
            return None, lines
        constants = (node.value for node in nodes if isinstance(node, ast.Constant))
        self._string_literals.update(value for value in constants if isinstance(value, str))
        matches = [
            node
            for node in nodes
            if isinstance(node, ast.FunctionDef | ast.ClassDef | ast.Lambda)
            and getattr(node, "name", "<lambda>") == name
            and min(item.lineno for item in [node, *getattr(node, "decorator_list", [])]) == line_number
        ]
        return matches[0] if len(matches) == 1 else None, lines

    def _add_statement(self, text: str, namespace: Mapping[str, Any]) -> None:
        """Add `text` after the values in `namespace` that it reads."""
        with suppress(SyntaxError):  # reported for the whole file
            code = compile(text, "plugin", "exec")
            for name in dict.fromkeys(_generate_global_names(code)):
                if name in namespace and not name.startswith("__"):
                    self.add_value(name, namespace[name])
                elif name in code.co_names and name not in self._values and not hasattr(builtins, name):
                    self.errors.append(f"a decorator uses the local variable {name}, whose value is not stored")
            self._import_submodules(text, namespace)
        self.statements.append(text)

    def _import_submodules(self, text: str, namespace: Mapping[str, Any]) -> None:
        """`import a` does not provide `a.b`, which the script may have imported too."""
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.Attribute):
                parent, module = _look_up(node.value, namespace), _look_up(node, namespace)
                if isinstance(module, ModuleType) and module.__name__ == f"{parent.__name__}.{node.attr}":
                    self.imports.add(f"import {module.__name__}")


def _is_literal(expression: str | ast.AST) -> bool:
    try:
        ast.literal_eval(expression)
    except SyntaxError, TypeError, ValueError:
        return False
    return True


def _look_up(node: ast.expr, namespace: Mapping[str, Any]) -> Any:
    """The value of a name, or of a module's attribute; None for any other expression."""
    attributes = []
    while isinstance(node, ast.Attribute):
        attributes.append(node.attr)
        node = node.value
    root = namespace.get(node.id) if isinstance(node, ast.Name) else None
    return reduce(
        lambda parent, name: vars(parent).get(name) if isinstance(parent, ModuleType) else None,
        reversed(attributes),
        root,
    )


def _list_inner_decorators(node: ast.FunctionDef, namespace: Mapping[str, Any]) -> list[ast.expr]:
    """The decorators that were applied before `svmbench.solver`; all of them, if that is not one."""
    for index, decorator in enumerate(node.decorator_list):
        if isinstance(decorator, ast.Call) and _look_up(decorator.func, namespace) is solver_decorator:
            return node.decorator_list[index + 1 :]
    return node.decorator_list


def _generate_global_names(code: CodeType) -> Iterator[str]:
    """Annotations are evaluated lazily, so their names need no value."""
    for instruction in dis.get_instructions(code):
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            yield instruction.argval
    for constant in code.co_consts:
        if isinstance(constant, CodeType) and constant.co_name != "__annotate__":
            yield from _generate_global_names(constant)
