"""Files that Python itself would refuse are read, with their own positions."""

import ast
import json

import pytest

from dryfit.source.files import Unreadable, parse_buffer, parse_source


def notebook(*cells, **metadata):
    cells = [{"cell_type": "code", "source": text.splitlines(True)} for text in cells]
    return json.dumps({"cells": cells, "metadata": metadata}).encode()


def code(source):
    return ast.unparse(source.tree)


def calls(source):
    found = [node for node in ast.walk(source.tree) if isinstance(node, ast.Call)]
    return {source.snippet(node): source.position(node)[:3] for node in found}


@pytest.mark.parametrize(
    "text",
    [
        'print "loss:", 1,\ny = f(x)\n',
        "print >>log, 1; print 2\ny = f(x)\n",
        "if a <> 0777 + 10L: print `a`, ur'b'\ny = f(x)\n",
        "exec 'a = 1' in scope\ny = f(x)\n",
        "exec code % (a, b) in g, h\ny = f(x)\n",
        "if a: raise ValueError, 'no'\ny = f(x)\n",
        "g = lambda (a, b): a\ny = f(x)\n",
        "g = {'a': 1}[async]\ny = f(x)\n",
    ],
)
def test_python_2_keeps_positions(text):
    source = parse_source("old.py", text.encode())
    assert source.python2
    assert calls(source)["f(x)"] == (None, 2, 5)


def test_what_python_2_prints_is_still_evaluated():
    text = "try:\n    print f(x)\nexcept IOError, error:\n\tpass\n"
    assert calls(parse_source("old.py", text.encode())) == {"f(x)": (None, 2, 11)}


def test_true_division_from_the_future_is_respected():
    assert not parse_source("old.py", b"from __future__ import division\nprint 1 / 2\n").python2


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbf# note\ny = f(x)\n",
        b"# note\r\ny = f(x)\r\n",
        b"# note\ry = f(x)\r",
        b"# -*- coding: latin-1 -*- caf\xe9\ny = f(x)\n",
        b"# caf\xe9 without a coding line\ny = f(x)\n",
        "# note\r\ny = f(x)\r\n".encode("utf-16"),
        b"%matplotlib inline\ny = f(x)\n",
        b"!pip install keras\ny = f(x)\n",
        b"![ -f a ] || echo 'it is (gone\ny = f(x)\n",
        b"% load_ext autoreload\ny = f(x)\n",
        b"files, other = !ls *.csv\ny = f(x)\n",
        b"np.*load*?\ny = f(x)\n",
        b"pip install -q keras\ny = f(x)\n",
        b"%%time\ny = f(x)\n",
    ],
)
def test_files_as_they_are_saved(content):
    source = parse_source("main.py", content)
    assert calls(source) == {"f(x)": (None, 2, 5)}
    assert not source.python2


def test_columns_count_characters():
    assert calls(parse_source("main.py", "é = 'ü'; f(x)".encode())) == {"f(x)": (None, 1, 10)}


def test_an_indented_paste():
    text = b"    def grow(self, x):\n        return f(x)\n\ng(1)\n"
    assert calls(parse_source("main.py", text)) == {"f(x)": (None, 2, 16), "g(1)": (None, 4, 1)}


def test_a_modulo_at_the_start_of_a_line_is_no_magic():
    text = b"%time y = (a\n  %f(x))\n"
    assert calls(parse_source("main.py", text)) == {"f(x)": (None, 2, 4)}


def test_a_notebook_goes_on_after_a_cell_that_does_not_parse():
    cells = [
        ("markdown", "# Title"),
        ("code", "def (:"),
        ("code", "%%bash\nls (x)"),
        ("code", "a = 1\ny = f(x)"),
    ]
    stored = [{"cell_type": kind, "source": text.splitlines(True)} for kind, text in cells]
    source = parse_source("main.ipynb", json.dumps({"cells": stored}).encode())
    assert calls(source) == {"f(x)": (4, 2, 5)}
    assert source.notes == ["cell 2 was left out: syntax error on line 1: invalid syntax"]


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("main.py", b"print 1\nif x:\ny = 2\n", "syntax error on line 3"),
        ("main.py", b"\x00\x01", "not text"),
        ("main.ipynb", b"{", "invalid JSON"),
        ("main.ipynb", b"[1]", "no list of cells"),
    ],
)
def test_the_reason_is_named(name, content, reason):
    with pytest.raises(Unreadable, match=reason):
        parse_source(name, content)


@pytest.mark.parametrize(
    "text",
    [
        "try: pass\nexcept E,e: y = f(x)\n",
        "print 'é', `1`; y = 010, f(x)\n",
        "%time for é in z: y = f(x)\n",
        "y = %time f(x)\n",
        "!wget a \\\n  b\nif a:\n    !ls\n    y = f(x)\n",
        "if a:\n    b = 1\n\ty = f(x)\n",
        "if a:\n        b = 1\n\ty = f(x)\n",
        "if a:\n\xa0 \xa0 y\xa0=\u200b f(x)\n",
        ">>> a\narray([1,\n>>> if a:\n...     y = f(x)\n...\n",
        "In [1]: a\nOut[1]: (\n\nIn [2]: if a:\n   ...:     y = f(x)\n",
        "def g[T, *U, **V](a): return f(x)\n",
        "class A[\n    T: (int, str) = list[int],\n](f(x)): pass\n",
        "type A[T = int] = list[T] | None; y = f(x)\n",
        "type A = int\ntype = f(x)\n",
        "try: pass\nexcept A, b.C, D: y = f(x)\n",
        "try: pass\nexcept* A, B: y = f(x)\n",
        'y = f"é{d["a"]} {f(x)!r:>{d["w"]}}"\n',
        'y = f"{\n  d["a"]  # why\n}", f(x)\n',
        "y = ('a{'\n  f'{f'{d['a'] + f(x)}'}')\n",
        'y = f"{d["a"]=}{f(x)}"\n',
        'y = t"a{f(x)}", t"b", rt"""{c}\n"""\n',
        "get_ipython().run_line_magic('time', 'y = f(x)')\n",
        "get_ipython().magic(u'time y = f(x)')\n",
        "get_ipython().run_cell_magic('time', '', '!ls\\né = \\'a\\'\\nif a:\\n\\ty = f(x)\\n')\n",
    ],
)
def test_patched_code_keeps_the_columns_of_what_was_written(text):
    before = text[: text.index("f(x)")].split("\n")
    source = parse_source("main.py", text.encode())
    assert calls(source)["f(x)"] == (None, len(before), len(before[-1]) + 1)
    assert source.python2 == ("print" in text or "E,e" in text)


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ('f"{d["a"]}_{d["w"]:02}.npy"', "b_03.npy"),
        ('"{" f"{{{d["a"]!r:>{d["w"] + 1}}}}"', "{{ 'b'}"),
        (r"""rf'\d{"\n".join(f'{c}' for c in d['a'] * 2)}'""", "\\db\nb"),
    ],
)
def test_an_f_string_of_python_3_12_keeps_its_value(expression, value):
    source = parse_source("main.py", expression.encode())
    assert eval(code(source), {"d": {"a": "b", "w": 3}}) == value


def test_the_value_of_a_type_statement_is_not_evaluated():
    names = {"_not_read_": None}
    exec(code(parse_source("main.py", b"type A = 1 // 0\nb = 2")), names)
    assert names["b"] == 2


def test_a_notebook_is_known_by_its_content_too():
    assert calls(parse_source("-", notebook("", "f(x)"))) == {"f(x)": (2, 1, 1)}


def test_a_cell_that_does_not_parse_makes_what_it_changes_unknown():
    broken = "a, b = np.split(x\nmodel.add(Dense(units=3)\nself.w[0] += 1\nif c == 2: pass"
    tree = parse_source("main.ipynb", notebook(broken)).tree
    changed = [ast.unparse(node.targets[0]) for node in tree.body if isinstance(node, ast.Assign)]
    assert changed == ["a", "b", "model", "self.w"]


@pytest.mark.parametrize(
    ("cell", "followed"),
    [
        ("\n%%capture output\nf(x)", True),
        ("#@title Train\n%%time\nf(x)", True),
        ("%%dryfit\n  f(x)", True),
        ("%%writefile model.py\nf(x)", False),
        ("#@title Build\n%%shell\nf(x)", False),
    ],
)
def test_cell_magics(cell, followed):
    source = parse_source("main.ipynb", notebook(cell))
    assert ("f(x)" in calls(source), source.notes) == (followed, [])


def test_the_kernel_decides_the_language():
    assert parse_source("a.ipynb", notebook("f(x)", language_info={"version": "2.7.18"})).python2
    assert not calls(parse_source("a.ipynb", notebook("f(x)", kernelspec={"language": "R"})))


def test_old_and_empty_notebooks():
    cells = [{"cell_type": "code", "input": None}, {"cell_type": "code", "input": ["f(x)"]}]
    old = json.dumps({"worksheets": [{"cells": cells}]})
    assert calls(parse_source("a.ipynb", old.encode("utf-16"))) == {"f(x)": (2, 1, 1)}
    assert not parse_source("a.ipynb", b"").tree.body


@pytest.mark.parametrize(
    ("typed", "kept"),
    [
        ("b = g(1,", "b = _not_read_.b\npass"),
        ("b = [\n    1,\n    2 +,\n]", "b = _not_read_.b\npass"),
        ("b = 'text", "b = _not_read_.b\npass"),
        ("for b in c:", "b = _not_read_.b\npass"),
        ("if a.\n    b = 1\nelse:\n    c = 2", "b = _not_read_.b\nc = _not_read_.c\npass"),
        ("\ndef g():\n    return a.\nb.", "\ndef g():\n    return _not_read_\npass"),
    ],
)
def test_a_buffer_loses_only_its_half_typed_statements(typed, kept):
    source = parse_buffer("main.py", f"a = 1\n{typed}\nf(x)\n")
    assert code(source) == f"a = 1\n{kept}\nf(x)"
    assert calls(source) == {"f(x)": (None, typed.count("\n") + 3, 1)}
    assert source.notes
