"""`%%dryfit`, in a real IPython shell."""

import subprocess
import sys

import pytest
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

# dryfit cannot know what this gives, so only the live variables can tell it.
UNSEEN = "import numpy as np, pickle\ndef unseen(value): return pickle.loads(pickle.dumps(value))"


class Notebook:
    def __init__(self, shell, capsys):
        self.shell, self.capsys = shell, capsys

    def __call__(self, *cells):
        """The output of the last cell. `passed` says whether it succeeded."""
        for cell in cells:
            self.capsys.readouterr()
            self.passed = self.shell.run_cell(cell, store_history=True).success
        return "".join(self.capsys.readouterr())


@pytest.fixture
def run(project, capsys, tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    config = Config(HistoryManager={"enabled": False}, InteractiveShell={"colors": "nocolor"})
    notebook = Notebook(InteractiveShell.instance(config=config), capsys)
    notebook(UNSEEN, "%load_ext dryfit")
    yield notebook
    notebook("%unload_ext dryfit")
    notebook.shell.cleanup()
    InteractiveShell.clear_instance()


def test_a_cell_that_would_fail_is_not_run(run):
    output = run("x = unseen(np.zeros((2, 8)))", "%%dryfit\nran = True\nx @ np.ones((4, 3))")
    assert output.splitlines()[:2] == [
        "error[matmul-size]: (2, 8) cannot be multiplied by (4, 3): 8 is not 4",
        " --> notebook:cell 4:3:1",
    ]
    assert "`x` holds shape (2, 8) in this session" in output
    assert "notebook:cell 3:1" in output
    assert "reached through" not in output
    assert "The cell was not run." in output
    assert (run.passed, "ran" in run.shell.user_ns, "Traceback" in output) == (False, False, False)


def test_a_cell_that_fits_runs_as_usual(run):
    output = run("x = unseen(np.zeros((2, 4)))", "%%dryfit\ny = x @ np.ones((4, 3))\ny.shape")
    assert output.startswith("No faults found")
    assert (run.passed, run.shell.user_ns["_"]) == (True, (2, 3))
    assert "notebook:cell 4:2\n" in run("%%dryfit\ny + np.ones(2)")


def test_options(run):
    faulty = "\nran = True\nnp.ones(2) + np.ones(3)"
    assert "error[broadcast]" in run("%%dryfit --no-run" + faulty)
    assert (run.passed, "ran" in run.shell.user_ns) == (True, False)
    assert run("%%dryfit --force" + faulty).count("ValueError:") == 1
    assert (run.passed, "ran" in run.shell.user_ns) == (False, True)
    assert "not --froce" in run("%%dryfit --froce" + faulty)


@pytest.mark.parametrize(
    ("made", "used"),
    [
        ("8", "np.ones(v)"),
        ("np.int64(8)", "np.ones(v)"),
        ("(1, 8)", "np.ones(v)"),
        ("{'a': [np.ones(8)]}", "v['a'][0]"),
        ("list(range(800))", "np.ones(len(v) // 100)"),
        ("pd.DataFrame(np.ones((2, 9)), columns=list('abcdefghi'))", "v.drop(columns='a').values"),
        ("pd.Series(range(8))", "v.to_numpy()"),
    ],
)
def test_what_is_read_from_live_variables(run, made, used):
    run("import pandas as pd" * ("pd" in made), f"v = unseen({made})")
    assert "8 is not 4" in run(f"%%dryfit\n{used} @ np.ones((4, 3))")
    assert run(f"%%dryfit\n{used} @ np.ones((8, 3))").startswith("No faults found")
    assert run.passed


def test_functions_and_classes_of_earlier_cells_are_followed(run):
    layer = "class Layer:\n  def __init__(self, n): self.w = np.ones((n, 3))\n"
    layer += "  def __call__(self, x):\n    return flat(x) @ self.w"
    run("def flat(x): return x.reshape(-1, WIDTH)", layer, "WIDTH = 4")
    run("x = unseen(np.ones((2, 4)))\nlayer = Layer(x.shape[1])")
    assert run("%%dryfit\nlayer(x)").startswith("No faults found")
    output = run("%%dryfit\nWIDTH = 8\nlayer(x)")
    assert " --> notebook:cell 4:4:12" in output
    assert "8 is not 4" in output


def test_variables_overrule_the_code_that_made_them(run):
    run("x = np.ones(2); gone = np.ones(2); n = 2", "globals().update(x=np.ones(3), n=3); del gone")
    run.shell.push({"pushed": run.shell.user_ns["x"], "numbers": sys.modules["numpy"]})
    assert run("%%dryfit --no-run\nx + np.ones(n) + pushed + gone").startswith("No faults found")
    assert "error[broadcast]" in run("%%dryfit\npushed + numbers.ones(2)")


@pytest.mark.parametrize("start", ["\n\n", "%%capture\n", "%%dryfit --force\n"])
def test_a_cell_that_raised_counts_only_as_far_as_it_ran(run, start):
    run(start + "def f(): return np.ones(2)\nunseen(1) / 0\ndef f(): return np.ones(3)")
    assert run("%%dryfit\nf() + np.ones(2)").startswith("No faults found")
    assert "error[broadcast]" in run("%%dryfit\nf() + np.ones(3)")


def test_a_failure_at_an_unknown_line_gives_no_false_error(run):
    run(
        "def f(): return np.ones(2)",
        "unseen(1) / 0\ndef f(): return np.ones(3)",
        "%reload_ext dryfit",
    )
    run("%%dryfit\nf() + np.ones(2)")
    assert run.passed


def test_earlier_cells_are_not_reported_on(run):
    run(
        "np.ones(2) + np.ones(3)",
        "def unused(): np.ones(2) @ np.ones(3)",
        "a = 1  # dryfit: ignore",
        "(",
    )
    assert run("%%dryfit\n%env A=1\nnp.ones(2)").startswith(
        "No faults found in 1 file. Checked 1 of 1"
    )


def test_a_pytorch_model_in_the_ipython_command(project, tmp_path):
    cells = [
        UNSEEN + "\nimport torch\nfrom torch import nn\nx = unseen(torch.ones(5, 1, 8, 8))",
        "model = nn.Sequential(nn.Conv2d(1, 2, 3), nn.Flatten(), nn.Linear(64, 3))",
        "%load_ext dryfit",
        "%%dryfit\nmodel(x)\n",
    ]
    command = [sys.executable, "-m", "IPython", "--simple-prompt", f"--ipython-dir={tmp_path}"]
    typed = "\n\n".join(cells) + "\n\n"
    output = subprocess.run(command, input=typed, capture_output=True, text=True).stdout
    assert "72" in output.partition("error[")[2].splitlines()[0]
    assert "The cell was not run" in output
