"""The published hook, run by the real pre-commit."""

import json
import os
import subprocess
import sys
from pathlib import Path

import yaml

from tests.frontends.programs import CORRECT, FAULTY

MANIFEST = Path(__file__).parents[2] / ".pre-commit-hooks.yaml"


def test_the_hook_checks_the_staged_scripts_and_notebooks(project, tmp_path):
    (hook,) = yaml.safe_load(MANIFEST.read_text())
    # The installed dryfit stands in for the environment that pre-commit would download.
    local = {"repo": "local", "hooks": [{**hook, "language": "system"}]}
    notebook = json.dumps({"cells": [{"cell_type": "code", "source": FAULTY}]})
    project({".pre-commit-config.yaml": json.dumps({"repos": [local]}), "notes.txt": "("})
    project({"a.py": CORRECT, "b.ipynb": notebook, "old/c.py": FAULTY})
    project({"pyproject.toml": "tool.dryfit.exclude = ['old']"})
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    environment = {**os.environ, "PATH": path, "PRE_COMMIT_HOME": str(tmp_path / ".home")}

    def pre_commit(*words):
        command = [sys.executable, "-m", "pre_commit", *words]
        return subprocess.run(command, capture_output=True, text=True, env=environment)

    subprocess.run("git init -q && git add .", shell=True, check=True)
    assert pre_commit("validate-manifest", str(MANIFEST)).returncode == 0
    done = pre_commit("run")
    assert done.returncode == 1
    assert "b.ipynb:cell 1:4:5" in done.stdout
    assert "1 error in 2 files" in done.stdout
    assert pre_commit("run", "--files", "a.py", "old/c.py").returncode == 0
