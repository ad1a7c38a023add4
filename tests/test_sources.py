"""Files that Python itself would refuse are read, with their own positions."""

import ast
import json

import pytest

from dryfit.source.files import Unreadable, parse_source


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
        "if a: raise ValueError, 'no'\ny = f(x)\n",
        "g = lambda (a, b): a\ny = f(x)\n",
        "g = {'a': 1}[async]\ny = f(x)\n",
    ],
)
def test_python_2_keeps_positions(text):
    source = parse_source("old.py", text.encode())
    assert source.python2
    assert calls(source) == {"f(x)": (None, 2, 5)}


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
    notebook = {
        "cells": [{"cell_type": kind, "source": text.splitlines(True)} for kind, text in cells]
    }
    source = parse_source("main.ipynb", json.dumps(notebook).encode())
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
