"""Whatever a program or its files hold, a check ends, stays within bounds, and has no effect."""

import json
import os
import pickle
import subprocess
import sys

from dryfit.analysis.check import check_path
from dryfit.analysis.settings import Settings
from dryfit.libraries.catalog import load_package
from dryfit.libraries.registry import MODELS
from dryfit.values import ListValue, Runs
from dryfit.values.trends import covers
from tests.hostile import PROGRAMS

FAULT = "np.zeros(2) + np.zeros(5)\n"
# The budgets are a twentieth of the real ones, which only makes the test quicker.
CAPPED = """
import resource, sys
from dryfit.analysis import watchdog
from dryfit.cli.main import main
from dryfit.interpreter import machine
resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
machine.STEP_BUDGET //= 20
watchdog._TICK = float(sys.argv.pop())
sys.exit(main())
"""
PARTIAL = {
    "recursion that forks": "steps",
    "calls that double": "steps",
    "nested loops": "steps",
    "tuples that double": "one operation took too long",
}
# It notes whatever could change a file, start a process or use the network.
AUDITED = """
import os, sys
from dryfit.cli.main import main
ACTS = ("socket.", "subprocess.", "shutil.", "pickle.", "os.exec", "os.sys", "os.rem", "os.mk")
def audit(event, details):
    if event.startswith(ACTS) or (event == "open" and details[2] & (os.O_WRONLY | os.O_RDWR)):
        print(event, details, file=sys.stderr)
sys.addaudithook(audit)
sys.exit(main())
"""


def write(folder, files):
    for name, content in files.items():
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def run(folder, code, *words):
    command = [sys.executable, "-B", "-c", code, "check", "--jobs", "1", *words]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_hostile_programs_end(tmp_path):
    for name, program in PROGRAMS.items():
        files = program() if callable(program) else {"main.py": program}
        files["main.py"] = f"import numpy as np\n{files['main.py']}{FAULT}"
        (tmp_path / name).mkdir()
        write(tmp_path / name, files)
    stuck = [name for name, reason in PARTIAL.items() if reason != "steps"]
    for names, tick in ((PROGRAMS.keys() - stuck, "10"), (stuck, "0.4")):
        paths = [f"{name}/main.py" for name in names]
        report = json.loads(run(tmp_path, CAPPED, "--output-format", "json", *paths, tick).stdout)
        assert len(report["files"]) == len(names)
        for file in report["files"]:
            name = os.path.dirname(file["path"])
            if name in PARTIAL:
                assert (file["status"], PARTIAL[name] in file["reason"]) == ("partial", True), file
            else:
                assert file["status"] == "checked", file
                found = [f["message"] for f in report["findings"] if f["path"] == file["path"]]
                assert "(2,) and (5,)" in found[-1], name


class Planted:
    def __reduce__(self):
        return os.mkdir, ("planted",)


def test_nothing_is_run_or_written(tmp_path):
    program = """
import os, pickle, shutil, subprocess, numpy as np, torch, yaml, helper
os.mkdir("made"), os.system("mkdir made"), subprocess.run(["mkdir", "made"]), os.remove("c.yaml")
open("made", "w").write("x"), np.save("made", np.zeros(1)), torch.save({}, "made"), shutil.rmtree(".")
eval("__import__('os').mkdir('made')"), exec("import os; os.mkdir('made')")
"{0.__class__.__init__.__globals__}".format(1), ().__class__.__base__.__subclasses__()
pickle.load(open("a.pt", "rb")), torch.load("a.pt"), np.load("a.pt", allow_pickle=True)
yaml.load(open("c.yaml"), yaml.UnsafeLoader)
"""
    files = {
        "main.py": program + FAULT,
        "helper.py": "import os\nos.mkdir('made')\n",
        "setup.py": "import os\nos.mkdir('made')\n",
        "a.pt": pickle.dumps(Planted()),
        "c.yaml": "!!python/object/apply:os.mkdir [planted]\n",
    }
    write(tmp_path, files)
    done = run(tmp_path, AUDITED, "main.py")
    assert (done.returncode, done.stderr) == (1, "")
    assert sorted(os.listdir(tmp_path)) == sorted(files)


def test_only_regular_files_are_opened(tmp_path):
    """Opening any of these pipes would block for ever."""
    for name in [
        "a.npy",
        "a.csv",
        "a.json",
        "a.pt",
        "a.h5",
        "a.png",
        "helper.py",
        "requirements.txt",
        ".gitignore",
    ]:
        os.mkfifo(tmp_path / name)
    program = """
import json, helper, keras, numpy as np, pandas, PIL.Image, torch
np.load("a.npy"), np.loadtxt("a.csv"), pandas.read_csv("a.csv"), json.load(open("a.json"))
torch.load("a.pt"), keras.models.load_model("a.h5"), PIL.Image.open("a.png"), exec(open("helper.py").read())
"""
    write(tmp_path, {"main.py": program + FAULT})
    done = subprocess.run([sys.executable, "-m", "dryfit", "check"], cwd=tmp_path, timeout=300)
    assert done.returncode == 1


def test_no_text_of_a_data_file_is_printed(tmp_path):
    program = """
import json, numpy as np, pandas, yaml
np.loadtxt("secret.txt"), np.load("secret.txt"), json.load(open("secret.txt"))
yaml.safe_load(open("secret.txt")), pandas.read_csv("secret.txt").values @ np.zeros((7, 1))
exec(open("secret.txt").read())
"""
    write(tmp_path, {"main.py": program + FAULT, "secret.txt": "a,b\nhunter2: [,'hunter2\n"})
    done = run(tmp_path, AUDITED, "--verbose", "main.py")
    assert done.returncode == 1
    assert "hunter2" not in done.stdout + done.stderr


def test_a_bug_in_a_model_loses_only_that_call(tmp_path, monkeypatch):
    load_package("numpy")
    monkeypatch.setattr(MODELS["np.eye"], "run", lambda *_: 1 / 0)
    write(tmp_path, {"main.py": f"import numpy as np\nnp.eye(3) + np.zeros(2)\n{FAULT}"})
    checked = check_path(str(tmp_path / "main.py"), Settings())
    assert [finding.line for finding in checked.findings] == [3]
    assert checked.report.status == "internal-error"
    assert "in the model of np.eye" in checked.report.reason


def test_a_guess_that_a_list_stays_empty_is_refuted_by_an_item():
    assert not covers(ListValue(Runs(())), ListValue((1,)))
