"""An empty project as the working folder, and the command run in it."""

import json

import pytest

from dryfit.cli.main import main


@pytest.fixture
def project(tmp_path, monkeypatch):
    """Writes files, given as a mapping from their paths, into the working folder."""
    monkeypatch.chdir(tmp_path)
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX", "NO_COLOR", "FORCE_COLOR", "GITHUB_WORKSPACE"):
        monkeypatch.delenv(name, raising=False)

    def write(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)

    return write


@pytest.fixture
def check(project, capsys):
    """Runs `dryfit check`, and gives its status and its output. `errors` is its standard error."""

    def run(*words):
        status = main(["check", *words])
        output, run.errors = capsys.readouterr()
        return status, output

    return run


@pytest.fixture
def report(check):
    return lambda *words: json.loads(check("--output-format", "json", *words)[1])


@pytest.fixture
def found(report):
    """The path, line and rule of each finding."""
    return lambda *words: [(f["path"], f["line"], f["rule"]) for f in report(*words)["findings"]]
