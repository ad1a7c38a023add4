"""`dryfit server`, over the real protocol."""

import pytest

from tests.frontends.editor import WHOLE, Editor, at, uri_of
from tests.frontends.programs import CALLER, CORRECT, FAULTY, LIBRARY

CAPABILITIES = {
    "textDocument": {"publishDiagnostics": {"relatedInformation": True}},
    "workspace": {
        "didChangeWatchedFiles": {"dynamicRegistration": True},
        "inlayHint": {"refreshSupport": True},
    },
}
ENDLESS = "def f(n):\n    return n and f(n - 1) + f(n - 1)\nfor i in range(60): f(i)\n"


@pytest.fixture(scope="module")
def running():
    editor = Editor(CAPABILITIES)
    yield editor
    assert editor.quit() == 0


@pytest.fixture
def editor(running, project):
    running.notices.clear()
    yield running
    for name in running.versions:
        running.close(name)
    running.versions.clear()


def span(item):
    start, end = item["range"]["start"], item["range"]["end"]
    return start["line"], start["character"], end["line"], end["character"]


def hover(editor, name, line, character):
    found = editor.ask("hover", name, position=at(line, character))
    return found and found["contents"]["value"].strip("`\n")


def hints(editor, name):
    found = editor.ask("inlayHint", name, range=WHOLE)
    return sorted((h["position"]["line"], h["position"]["character"], h["label"]) for h in found)


def actions(editor, name, line):
    place = {"start": at(line, 5), "end": at(line, 5)}
    return editor.ask("codeAction", name, range=place, context={"diagnostics": []})


def apply(editor, name, action):
    for edit in sorted(action["edit"]["changes"][uri_of(name)], key=span, reverse=True):
        editor.change(name, edit["newText"], span(edit)[:2], span(edit)[2:])


def test_findings_follow_the_unsaved_text(editor, project):
    project({"a é.py": CORRECT})
    editor.open("a é.py", FAULTY)
    (found,) = editor.diagnostics("a é.py")
    assert (found["code"], found["severity"], span(found)) == ("matmul-size", 1, (3, 4, 3, 24))
    assert found["message"] == "(2, 8) cannot be multiplied by (4, 3): 8 is not 4"
    origin = found["relatedInformation"][-1]
    assert origin["message"] == "4 is written in `WIDTH = 4`"
    assert (origin["location"]["uri"], span(origin["location"])) == (uri_of("a é.py"), (1, 0, 1, 9))
    editor.change("a é.py", "8", (1, 8), (1, 9))
    assert editor.diagnostics("a é.py") == []


def test_shapes_on_hover_and_as_hints(editor):
    editor.open("a.py", CORRECT + "def f(x):\n    return x.T, x[0]\nf(y)\n")
    assert hover(editor, "a.py", 3, 0) == "y: (2, 3) float64"
    assert hover(editor, "a.py", 3, 8) == "np.zeros((2, 8)): (2, 8) float64"
    assert hover(editor, "a.py", 3, 23) == "w: (8, 3) float64"
    assert hover(editor, "a.py", 1, 0) is None
    assert hints(editor, "a.py") == [
        (2, 1, ": (8, 3)"),
        (3, 1, ": (2, 3)"),
        (4, 7, ": (2, 3)"),
        (5, 20, "-> [0] (3, 2), [1] (3,)"),
    ]


@pytest.mark.parametrize("choice", [0, -1])
def test_a_quick_fix_and_an_ignore_comment_each_remove_the_finding(editor, choice):
    editor.open("a.py", "# coding: latin-1\n" + FAULTY.replace("y =", "'😀é'; y ="))
    assert actions(editor, "a.py", 0) == []
    offered = actions(editor, "a.py", 4)
    assert len(offered) > 1
    assert offered[-1]["title"] == "Ignore matmul-size on this line"
    apply(editor, "a.py", offered[choice])
    assert editor.diagnostics("a.py") == []
    assert hover(editor, "a.py", 4, 7) == ("y: (2, 3) float64" if choice == 0 else None)


def test_columns_are_in_utf_16_and_lines_end_only_at_line_ends(editor):
    text = "# \f\u2028\n" + FAULTY.replace("y =", "'😀😀'; y =").replace("\n", "\r\n")
    editor.open("a.py", text)
    assert span(editor.diagnostics("a.py")[0]) == (4, 12, 4, 32)
    editor.change("a.py", "4", (4, 25), (4, 26))
    assert editor.diagnostics("a.py") == []
    assert hints(editor, "a.py")[-1] == (4, 9, ": (2, 3)")


def test_half_typed_code_hides_no_other_finding_and_makes_none(editor):
    typed = "v = np.reshape(v, (4, -1))\nfor i in range(2):\n    print(f'{v[i]}')"
    before, after = "v = np.zeros(8)\n", "\nnp.ones((1, 4)) @ v\nnp.ones(2) + np.ones(3)\n"
    editor.open("a.py", CORRECT)
    for length in range(len("v = np.reshape("), len(typed) + 1):
        editor.change("a.py", CORRECT + before + typed[:length] + after)
        assert [found["code"] for found in editor.diagnostics("a.py")] == ["broadcast"], typed[
            :length
        ]


@pytest.mark.parametrize(
    "text", ["", "(" * 500, "\0", "'''", "\ud800", "def\n" * 50, "\n\n  a\n b"]
)
def test_text_that_is_no_program(editor, text):
    editor.open("a.py", FAULTY)
    editor.change("a.py", text)
    assert editor.diagnostics("a.py") == hints(editor, "a.py") == actions(editor, "a.py", 0) == []


def test_imports_are_read_from_buffers_before_files(editor, project):
    project({"library.py": LIBRARY})
    editor.open("a.py", CALLER)
    (echo,) = editor.diagnostics("a.py")
    assert (span(echo)[0], echo["message"][:17]) == (2, "in library.py:5: ")
    assert span(editor.published[uri_of("library.py")]["diagnostics"][0]) == (4, 11, 4, 31)
    editor.open("library.py", LIBRARY.replace("4, 3", "8, 3"))
    assert editor.diagnostics("a.py") == editor.diagnostics("library.py") == []
    assert hover(editor, "library.py", 3, 12) == "x: (2, 8) float64"
    assert "workspace/inlayHint/refresh" in [notice["method"] for notice in editor.notices]
    editor.close("library.py")
    assert len(editor.diagnostics("a.py")) == 1
    project({"library.py": LIBRARY.replace("4, 3", "8, 30")})
    editor.notify("workspace/didChangeWatchedFiles", {"changes": []})
    assert editor.diagnostics("a.py") == editor.published[uri_of("library.py")]["diagnostics"] == []


def test_buffers_that_have_no_file(editor):
    editor.open("untitled:Untitled-1", FAULTY)
    editor.open("a.py", CALLER)
    assert len(editor.diagnostics("untitled:Untitled-1")) == 1
    editor.open("library.py", LIBRARY)
    editor.close("untitled:Untitled-1")
    assert editor.diagnostics("a.py") == []
    assert len(editor.diagnostics("library.py")) == 1
    assert editor.published["untitled:Untitled-1"]["diagnostics"] == []


def test_settings_and_the_baseline_apply(editor, project, check):
    project(
        {"known.py": FAULTY, "pyproject.toml": "[tool.dryfit]\nbaseline='b.json'\nexclude=['old']"}
    )
    check("--update-baseline")
    for name, count in {"known.py": 0, "old/a.py": 0, "new.py": 1}.items():
        editor.open(name, FAULTY)
        assert len(editor.diagnostics(name)) == count


def test_a_wrong_setting_is_told_once(editor, project):
    project({"pyproject.toml": "[tool.dryfit]\nexclued = []"})
    for name in ("a.py", "b.py"):
        editor.open(name, FAULTY)
        assert len(editor.diagnostics(name)) == 1
    (shown,) = [notice for notice in editor.notices if notice["method"] == "window/showMessage"]
    assert "did you mean exclude?" in shown["params"]["message"]


def test_an_edit_cancels_the_check_that_is_under_way(editor):
    editor.open("a.py", ENDLESS)
    editor.request(
        "textDocument/hover", {"textDocument": {"uri": "untitled:x"}, "position": at(0, 0)}
    )
    editor.change("a.py", FAULTY)
    assert len(editor.diagnostics("a.py")) == 1
    # A check that reaches the end of its budget would have said so.
    assert "window/logMessage" not in [notice["method"] for notice in editor.notices]


def test_a_plain_client_that_leaves_without_a_word(project):
    editor = Editor({"general": {"positionEncodings": ["utf-8"]}})
    editor.open("a.py", FAULTY.replace("y =", "'😀'; y ="))
    (found,) = editor.diagnostics("a.py")
    assert (editor.capabilities["positionEncoding"], span(found)[1]) == ("utf-8", 12)
    assert "4 is written in `WIDTH = 4`" in found["message"]
    editor.change("a.py", ENDLESS)
    editor.process.stdin.close()
    assert editor.process.wait(60) == 1
