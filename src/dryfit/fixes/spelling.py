"""Writing edits in a file's own style."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from dryfit.findings.records import Edit
from dryfit.source.files import Source

_ATOMS = (ast.Name, ast.Attribute, ast.Subscript, ast.Call)


def last_name(node: ast.AST) -> str:
    """The last word of a name, or of the function that a call calls."""
    node = node.func if isinstance(node, ast.Call) else node
    return str(getattr(node, "attr", None) or getattr(node, "id", ""))


def keyword(call: ast.AST, *names: str) -> ast.expr | None:
    keywords = call.keywords if isinstance(call, ast.Call) else ()
    return next((found.value for found in keywords if found.arg in names), None)


def replace(source: Source, node: ast.expr | ast.stmt, text: str) -> Edit:
    return Edit(source.path, *source.position(node), text)


def before(source: Source, node: ast.expr | ast.stmt, text: str) -> Edit:
    at = source.position(node)
    return Edit(source.path, at.cell, at.line, at.column, at.line, at.column, text)


def after(source: Source, node: ast.expr | ast.stmt, text: str) -> Edit:
    at = source.position(node)
    return Edit(source.path, at.cell, at.end_line, at.end_column, at.end_line, at.end_column, text)


def indentation(source: Source, node: ast.expr | ast.stmt) -> str | None:
    """What precedes a node on its line, if that is blank."""
    at = source.position(node)
    start = source.line(at.cell, at.line)[: at.column - 1]
    return None if start.strip() else start


def operand(source: Source, node: ast.expr) -> str:
    """A node's text, in brackets unless a method or a subscript can follow it."""
    text = source.text_of(node)
    return text if isinstance(node, _ATOMS) else f"({text})"


def quoted(source: Source, text: str, like: ast.expr | None = None) -> str:
    """A string literal, with the quotes of another one or those that the file prefers."""
    sample = source.text_of(like)[-1:] if like is not None else ""
    if sample not in ("'", '"'):
        whole = "".join(source.lines)
        sample = "'" if whole.count("'") > whole.count('"') else '"'
    return f"{sample}{text}{sample}"


def set_keyword(source: Source, call: ast.Call, name: str, text: str) -> Edit:
    if (present := keyword(call, name)) is not None:
        return replace(source, present, text)
    written = [*call.args, *[found.value for found in call.keywords]]
    if not written:
        at = source.position(call)
        end = (at.end_line, at.end_column - 1)
        return Edit(source.path, at.cell, *end, *end, f"{name}={text}")
    last = max(written, key=lambda node: (node.lineno, node.col_offset))
    whole = next((found for found in call.keywords if found.value is last), last)
    indent = indentation(source, whole)  # type: ignore[arg-type]
    return after(source, last, f",{' ' if indent is None else chr(10) + indent}{name}={text}")


def _imports(source: Source) -> Iterator[ast.Import | ast.ImportFrom]:
    return (node for node in source.tree.body if isinstance(node, (ast.Import, ast.ImportFrom)))


def sibling(source: Source, known: ast.expr, name: str) -> tuple[str, tuple[Edit, ...]] | None:
    """How to write a name that lives beside a known one, and the import that this needs."""
    if isinstance(known, ast.Attribute):
        return f"{source.text_of(known.value)}.{name}", ()
    statements = [node for node in _imports(source) if isinstance(node, ast.ImportFrom)]
    aliases = [(node, alias) for node in statements for alias in node.names]
    if any(alias.name in (name, "*") and not alias.asname for _, alias in aliases):
        return name, ()
    for statement, alias in aliases:
        if (alias.asname or alias.name) == last_name(known):
            module = (statement.module or "").removesuffix(".core")
            if module != statement.module:
                return name, (after(source, statement, f"\nfrom {module} import {name}"),)
            return name, (after(source, alias, f", {name}"),)  # type: ignore[arg-type]
    return None


def module_alias(source: Source, module: str, customary: str) -> tuple[str, tuple[Edit, ...]]:
    """What the file calls a module, and the import that it needs if it has none."""
    statements = list(_imports(source))
    for statement in statements:
        for alias in statement.names if isinstance(statement, ast.Import) else ():
            if alias.name in (module, f"{module}.compat.v1", f"{module}.compat.v2"):
                return alias.asname or alias.name, ()
    line = f"import {module} as {customary}"
    if statements:
        indent = indentation(source, statements[0]) or ""
        futures = [s for s in statements if getattr(s, "module", "") == "__future__"]
        return customary, (after(source, (futures or statements[:1])[-1], f"\n{indent}{line}"),)
    return customary, ()


def tensor_module(source: Source) -> tuple[str, tuple[Edit, ...]]:
    """The namespace whose `shape`, `reshape` and `transpose` work on TensorFlow's or Keras's tensors."""
    names = {alias.asname or alias.name for node in _imports(source) for alias in node.names}
    if not names & {"tf", "tensorflow"} and "ops" in names:
        return "ops", ()
    return module_alias(source, "tensorflow", "tf")


def torch_functional(source: Source) -> tuple[str, tuple[Edit, ...]]:
    for statement in _imports(source):
        for alias in statement.names:
            if getattr(statement, "module", "") == "torch.nn" and alias.name == "functional":
                return alias.asname or alias.name, ()
    return module_alias(source, "torch.nn.functional", "F")


def unused_name(source: Source, wanted: str) -> str:
    taken = {getattr(node, "id", getattr(node, "arg", "")) for node in ast.walk(source.tree)}
    while wanted in taken:
        wanted += "_"
    return wanted
