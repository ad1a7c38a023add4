"""What only a whole project shows: its layout on the disk, and the arguments after `--`."""

from pathlib import Path

from dryfit.analysis.check import check_paths
from dryfit.analysis.settings import Settings


def _check(folder, files, entry, **settings):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    report = check_paths([str(folder / entry)], Settings(**settings))
    assert report.files[0].status == "checked"
    return report.findings


def test_a_script_finds_the_package_of_a_src_layout(tmp_path):
    files = {
        "pyproject.toml": "",
        "src/leaves/__init__.py": "WIDTH = 5\n",
        "scripts/leaves/notes.txt": "A folder of the same name does not hide the package.",
        "tools/sizes.py": "ROWS = 4\n",
        "scripts/train.py": "import numpy as np, leaves, tools.sizes\n"
        "np.zeros(leaves.WIDTH) + np.zeros(tools.sizes.ROWS)\n",
    }
    (finding,) = _check(tmp_path, files, "scripts/train.py")
    shown = {Path(place.path).resolve() for place in finding.related}
    assert shown == {tmp_path / "src/leaves/__init__.py", tmp_path / "tools/sizes.py"}


def test_a_module_of_a_package_is_checked_by_itself(tmp_path):
    files = {
        "leaves/__init__.py": "from .models import net\n",
        "leaves/sizes.py": "WIDTH = 5\n",
        "leaves/models/__init__.py": "",
        "leaves/models/net.py": "import numpy as np, leaves.sizes\nfrom ..sizes import WIDTH\n"
        "np.zeros(WIDTH) + np.zeros(leaves.sizes.WIDTH + 1)\n",
    }
    assert [f.rule for f in _check(tmp_path, files, "leaves/models/net.py")] == ["broadcast"]


def test_script_arguments_replace_defaults(tmp_path):
    files = {
        "main.py": "import argparse, numpy as np\nparser = argparse.ArgumentParser()\n"
        "parser.add_argument('rows', type=int)\nparser.add_argument('--width', type=int, default=6)\n"
        "options = parser.parse_args()\nnp.zeros(12).reshape(options.rows, options.width)\n"
    }
    assert not _check(tmp_path, files, "main.py")
    assert not _check(tmp_path, files, "main.py", script_arguments=("3", "--width", "4"))
    (finding,) = _check(tmp_path, files, "main.py", script_arguments=("3",))
    assert set(finding.assumptions) == {"rows is given as 3", "--width keeps its default, 6"}


def test_aliases_that_stand_for_a_vast_tree_are_cut_short(tmp_path):
    levels = [f"n{i + 1}: &n{i + 1} [{', '.join([f'*n{i}'] * 9)}]" for i in range(12)]
    files = {
        "run.yaml": "\n".join(["width: 5", "n0: &n0 [1]", *levels]),
        "main.py": "import numpy as np, yaml\n"
        "np.zeros(yaml.safe_load(open('run.yaml'))['width']) + np.zeros(4)\n",
    }
    assert [f.rule for f in _check(tmp_path, files, "main.py")] == ["broadcast"]
