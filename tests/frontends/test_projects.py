"""Checking a repository: which files, its settings, ignore comments, and several processes."""

import contextlib
import os
import pty
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import dryfit
from dryfit.analysis.check import check_path
from dryfit.interpreter import machine
from dryfit.project import running
from tests.frontends.programs import CALLER, CORRECT, DOUBTFUL, FAULTY, LIBRARY

CASES = Path(__file__).parent.parent / "cases"
COMMAND = [sys.executable, "-m", "dryfit", "check"]


def paths(report):
    return sorted(file["path"] for file in report["files"])


def test_the_files_are_those_that_git_does_not_ignore(project, report, monkeypatch):
    names = (
        "a.py gen_a.py gen_keep.py top.py out/a.py logs/keep.py data/a.py data/keep.py runs/keep.py "
        "runs/a.py src/top.py src/out.py src/gen_b.py src/own.py src/deep/own.py src/out/a.py "
        "src/local.py #a.py x/y/z/old.py"
    )
    project(dict.fromkeys(names.split(), ""))
    subprocess.run(["git", "init", "-q"], check=True)
    rules = "gen_*.py\r\n!gen_keep.py\n/top.py\nout/\nlogs\n!logs/keep.py\ndata/*\n!data/keep.py\n"
    rules += "runs/**\n!runs/keep.py\n\\#a.py\nx/**/old.py\n[\n\\\n"
    project({".gitignore": rules, "src/.gitignore": "/own.py\n!gen_b.py\n"})
    project({".git/info/exclude": "local.py\n"})
    for folder in (".", "src"):
        monkeypatch.chdir(folder)
        listing = ["git", "ls-files", "--others", "--exclude-standard", "*.py"]
        assert paths(report()) == subprocess.check_output(listing, text=True).split()
    assert paths(report("out", "own.py")) == ["out/a.py", "own.py"]


def test_environments_and_leftovers_are_skipped(project, report):
    skipped = "tools/lib/a.py conda/a.py .ipynb_checkpoints/a.ipynb node_modules/a.py ._a.py"
    project(dict.fromkeys([*skipped.split(), "tools/pyvenv.cfg", "conda/conda-meta/x", "a.py"], ""))
    os.symlink("nowhere", "dead.py")
    os.symlink(".", "loop")
    os.mkfifo("pipe.py")
    assert paths(report()) == ["a.py"]


def test_a_fault_is_reported_once_however_many_entry_points_reach_it(project, found):
    project({"library.py": LIBRARY, "train.py": CALLER, "serve.py": CALLER.replace("2, 8", "1, 9")})
    assert found() == [("library.py", 5, "matmul-size")]


def test_an_operation_counts_once_and_is_checked_if_any_entry_point_checks_it(project, report):
    caller = "import numpy as np\nfrom library import square\nsquare(np.ones((2, 2)))\n"
    project({"library.py": "def square(x):\n    return x @ x\n", "a.py": caller, "b.py": caller})

    def counts(*paths):
        return {f["path"]: (f["checked"], f["operations"]) for f in report(*paths)["files"]}

    assert counts() == {"a.py": (1, 1), "b.py": (1, 1), "library.py": (1, 1)}
    assert counts("a.py", "b.py") == {"a.py": (2, 2), "b.py": (1, 1)}
    assert counts("library.py", "--exclude", "[ab].py")["library.py"][0] == 0
    assert counts("library.py") == {"library.py": (1, 1)}


@pytest.mark.parametrize(
    ("module", "imported"),
    [("library.py", "library"), ("nets/library.py", "nets.library"), ("nets/library.py", "nets")],
)
def test_a_named_module_is_followed_from_its_scripts(project, found, report, module, imported):
    unrelated = "np.zeros(2) + np.zeros(3)\n"
    project({module: LIBRARY, "nets/__init__.py": "from .library import project\n"})
    project({"train.py": CALLER.replace("library", imported) + unrelated, "other.py": FAULTY})
    assert found(module) == [(module, 5, "matmul-size")]
    assert [file["notes"] for file in report(module)["files"]] == [["also followed from train.py"]]
    assert found(module, "--exclude", "train.py") == []
    assert [finding.line for finding in dryfit.check(module).findings] == [5]


def test_a_program_that_raises_early_says_where(project, report):
    project({"main.py": "import numpy as np\nassert 2 < 1\nnp.zeros(2) + np.zeros(3)\n"})
    (file,) = report("main.py")["files"]
    assert file["notes"] == [
        "main.py:2 raises an exception, so the rest of main.py was not followed"
    ]


def test_scripts_outside_the_project_are_not_followed(project, found):
    project({"inner/library.py": LIBRARY, "train.py": CALLER.replace("library", "inner.library")})
    assert found("inner/library.py")
    project({"inner/pyproject.toml": ""})
    assert not found("inner/library.py")


def test_a_named_module_is_fixed_for_the_sizes_of_its_script(project, check):
    model = "from torch import nn\ndef make():\n    return nn.Sequential(nn.Flatten(), nn.Linear(12, 2))\n"
    script = "import torch\nfrom model import make\nmake()(torch.ones(5, 4, 4))\n"
    project({"model.py": model, "train.py": script})
    assert check("model.py")[0] == 1
    assert check("model.py", "--fix", "--unsafe-fixes")[0] == 0
    assert Path("model.py").read_text() == model.replace("12", "16")


def test_settings_apply_from_any_folder(project, found, check, monkeypatch):
    settings = '[tool.dryfit]\nignore = ["matmul-size"]\nerror-on-warning = true\n'
    files = {"faulty.py": FAULTY, "doubtful.py": DOUBTFUL, "old/doubtful.py": DOUBTFUL}
    project({f"a[1]/src/{name}": text for name, text in files.items()})
    project({"a[1]/pyproject.toml": settings + 'exclude = ["src/old"]\n'})
    project({"a[1]/src/pyproject.toml": "[tool.other]\n"})
    assert found("a[1]") == [("a[1]/src/doubtful.py", 3, "broadcast")]
    monkeypatch.chdir("a[1]/src")
    assert found() == [("doubtful.py", 3, "broadcast")]
    assert check()[0] == 1
    assert found("--ignore", "broadcast") == []
    assert found("--select", "matmul-size") == [("faulty.py", 4, "matmul-size")]


@pytest.mark.parametrize(
    "pattern", ["old", "old/", "/a/old", "a/*/b.py", "**/old", "a/**/old/*.py"]
)
def test_exclusions(project, report, pattern):
    project(
        {"a/old/b.py": "", "a/b.py": "", "pyproject.toml": f"tool.dryfit.exclude = ['{pattern}']"}
    )
    assert paths(report()) == ["a/b.py"]
    assert paths(report("a/old/b.py")) == ["a/old/b.py"]
    assert paths(report("--force-exclude", "a/old/b.py", "a/b.py")) == ["a/b.py"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("exclued = []", "there is no setting 'exclued'; did you mean exclude?"),
        ("no_data = true", "there is no setting 'no_data'; did you mean no-data?"),
        ('ignore = ["broadcsat"]', "ignore: there is no rule 'broadcsat'; did you mean broadcast?"),
        ('devices = "2"', "devices: '2' is not a whole number"),
        ("select = [1]", "select: [1] is not a list of strings"),
        ('target = ["keras"]', "target: 'keras' is not a framework and a version"),
        ("jobs = ", "it is not valid TOML"),
    ],
)
def test_a_wrong_setting_is_an_error(project, check, line, message):
    project({"pyproject.toml": f"[tool.dryfit]\n{line}\n", "a.py": CORRECT})
    assert check() == (2, "")
    assert check.errors.startswith(f"error: pyproject.toml: {message}")


@pytest.mark.parametrize(
    ("comment", "rules"),
    [
        ("# dryfit: ignore", []),
        ("# dryfit: ignore[matmul-size]", []),
        ("# noqa: E501 #dryfit:ignore [matmul-size,] known to fail", []),
        ("# dryfit: ignore[matmul-size, rank]", ["unused-ignore"]),
        ("# dryfit: ignore[matmul-size, rank, unused-ignore]", []),
        ("# dryfit: ignore[rank,]", ["matmul-size", "unused-ignore"]),
        ("# dryfit: ignore(rank)", ["matmul-size", "unused-ignore"]),
        ("; '# dryfit: ignore'", ["matmul-size"]),
    ],
)
def test_ignore_comments(project, found, comment, rules):
    project({"a.py": f"{FAULTY.rstrip()}  {comment}\n"})
    assert found() == [("a.py", 4, rule) for rule in rules]


def test_a_comment_may_be_on_any_line_of_the_call(project, found):
    project(
        {"a.py": "import numpy as np\nnp.add(\n  np.ones(2), np.ones(3),\n)  # dryfit: ignore\n"}
    )
    assert found() == []


def test_a_mistyped_rule_in_a_comment_gets_a_suggestion(project, check):
    project({"a.py": f"{CORRECT.rstrip()}  # dryfit: ignore[matmul-sise]\n"})
    status, output = check("--output-format", "concise")
    assert status == 0
    assert output.startswith(
        "a.py:4:27: warning[unused-ignore]: there is no rule 'matmul-sise'; did"
    )


def test_a_comment_that_another_entry_point_needs_is_not_unused(project, found):
    library = "def project(x, w):\n    return x @ w  # dryfit: ignore[matmul-size]\n"
    project({"library.py": library, "train.py": CALLER.replace("8)))", "8)), np.ones(3))")})
    assert found() == found("library.py") == []


def test_comments_are_not_judged_in_a_file_that_is_checked_in_part(project, report, monkeypatch):
    monkeypatch.setattr(machine, "STEP_BUDGET", 2)
    project({"a.py": f"{FAULTY.rstrip()}  # dryfit: ignore\n"})
    assert (report()["files"][0]["status"], report()["findings"]) == ("partial", [])


def test_the_output_is_the_same_at_any_number_of_jobs(project):
    files = [str(sorted(family.glob("*/broken.py"))[0]) for family in sorted(CASES.glob("*/"))]
    outputs = []
    for jobs in (1, 3):
        command = [*COMMAND, "--output-format", "json", "--jobs", str(jobs), *files[::2]]
        environment = {**os.environ, "PYTHONHASHSEED": str(jobs)}
        outputs.append(subprocess.run(command, capture_output=True, env=environment).stdout)
    assert outputs[0].count(b'"rule"') >= len(files) // 4
    assert outputs[0] == outputs[1]


def dying(path, settings):
    if path == "c.py":
        os.kill(os.getpid(), signal.SIGKILL)
    return check_path(path, settings)


def test_a_worker_that_is_killed_loses_only_its_file(project, report, monkeypatch):
    project({f"{name}.py": CORRECT for name in "abcde"})
    monkeypatch.setattr(running, "check_path", dying)
    statuses = [file["status"] for file in report("--jobs", "2")["files"]]
    assert statuses == ["checked", "checked", "internal-error", "checked", "checked"]


def on_a_terminal(*words):
    """The running command, and the terminal that is its standard error."""
    terminal, errors = pty.openpty()
    environment = {**os.environ, "TERM": "xterm"}
    process = subprocess.Popen(
        [*COMMAND, *words],
        stdout=subprocess.PIPE,
        stderr=errors,
        env=environment,
        # A shell starts its background jobs with interrupts ignored, and their children inherit that.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    os.close(errors)
    return process, terminal


def read_until(terminal, wanted):
    shown = b""
    with contextlib.suppress(OSError):  # the last process has closed it
        while wanted not in shown and (more := os.read(terminal, 4096)):
            shown += more
    return shown


def test_progress_shows_on_a_terminal_only(project, check):
    project({f"{name}.py": CORRECT for name in "abcdef"})
    process, terminal = on_a_terminal()
    assert b"6/6" in read_until(terminal, b"never")
    assert process.communicate()[0].decode() == check("--jobs", "1")[1]
    assert check.errors == ""


@pytest.mark.parametrize(("sent", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_workers_end_with_the_command(project, sent, status):
    slow = "def f(n):\n    return n and f(n - 1) + f(n - 1)\nf(40)\n"
    project({"a.py": "", **{f"slow{number}.py": slow for number in range(200)}})
    process, terminal = on_a_terminal("--jobs", "2")
    read_until(terminal, b"1/201")
    process.send_signal(sent)
    # Both streams close only when every worker has ended.
    shown = read_until(terminal, b"never")
    assert b"Traceback" not in shown
    assert b"100/201" not in shown
    assert (process.communicate()[0], process.returncode) == (b"", status)


def test_the_function_returns_the_report_of_the_command(project, report):
    project(
        {"a.py": FAULTY, "b.py": DOUBTFUL, "pyproject.toml": "tool.dryfit.ignore = 'broadcast'"}
    )
    result = dryfit.check([Path("a.py"), "b.py", "absent.py"])
    (finding,) = result.findings
    assert isinstance(result, dryfit.Report)
    assert isinstance(finding, dryfit.Finding)
    assert finding.message == report()["findings"][0]["message"]
    assert [file.status for file in result.files] == ["checked", "checked", "unreadable"]
    assert dryfit.check().findings == dryfit.check(Path("a.py"), jobs=2).findings == (finding,)
    assert not dryfit.check(exclude=["a.py"]).findings


def test_the_function_refuses_a_wrong_option(project):
    with pytest.raises(dryfit.UsageError, match="did you mean rank"):
        dryfit.check(select=["rnak"])
