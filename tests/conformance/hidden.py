"""Code with one value passed through a function that dryfit cannot see. It runs as before."""

import ast

_HIDDEN_BY = b"elsewhere.same"


def _values(tree):
    """The expressions that are assigned, passed, returned, combined, iterated over or tested."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Assign | ast.Return | ast.keyword):
            yield node.value
        elif isinstance(node, ast.Call):
            yield from node.args
        elif isinstance(node, ast.BinOp):
            yield from (node.left, node.right)
        elif isinstance(node, ast.Subscript):
            yield node.slice
        elif isinstance(node, ast.For | ast.comprehension):
            yield node.iter
        elif isinstance(node, ast.If | ast.IfExp):
            yield node.test
        elif isinstance(node, ast.Tuple | ast.List) and isinstance(node.ctx, ast.Load):
            yield from node.elts


def hideable(code):
    return [
        node
        for node in _values(ast.parse(code))
        if node is not None and node.lineno == node.end_lineno
        if not any(
            isinstance(part, ast.Starred | ast.Slice | ast.Yield)
            for part in (node, *getattr(node, "elts", ()))
        )
    ]


def with_hidden(code, node):
    lines = code.encode().split(b"\n")
    line, start, end = lines[node.lineno - 1], node.col_offset, node.end_col_offset
    lines[node.lineno - 1] = b"%s%s((%s))%s" % (
        line[:start],
        _HIDDEN_BY,
        line[start:end],
        line[end:],
    )
    return b"\n".join(lines).decode()
