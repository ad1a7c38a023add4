"""Write docs/modelled.md, and list the models that no sample or program uses.

python -m benchmarks.modelled
"""

import os
import tempfile
from itertools import groupby
from pathlib import Path

from dryfit.libraries import preludes
from dryfit.libraries.catalog import load_package, package_of
from dryfit.libraries.registry import ALIASES, MODELS
from tests.conformance.judge import infer
from tests.conformance.tables import read_table, table_names
from tests.programs.pages import page_names, problems, read_page

PAGE = Path(__file__).parents[1] / "docs" / "modelled.md"
_NOT_LIBRARIES = ("common", "intrinsics", "python")
_HEADER = """# What is modelled

`python -m benchmarks.modelled` writes this page. `tf1` is TensorFlow 1 and `tf.compat.v1`, where they
differ from TensorFlow 2. Other import paths of the same function, such as `tf.math.abs` or
`keras.layers.core.Dense`, and the methods of the classes here are not listed.
"""


def modelled_names():
    packages = sorted(set(os.listdir(preludes.FOLDER)) - set(_NOT_LIBRARIES))
    packages = [name for name in packages if name.isalpha() and load_package(name)]
    exported = [name for package in packages for name in preludes.exports(package)]
    names = {name for name in (*MODELS, *ALIASES, *exported) if package_of(name) in packages}
    return sorted(name for name in names if ".internal." not in name and ".__" not in name)


def page_text():
    def split(name):
        return name.rpartition(".")[::2]

    lines = [_HEADER, "| Namespace | Names |", "|---|---|"]
    for namespace, names in groupby(
        sorted(modelled_names(), key=split), lambda name: split(name)[0]
    ):
        lines.append(f"| `{namespace}` | {', '.join(split(name)[1] for name in names)} |")
    return "\n".join(lines) + "\n"


def used_names():
    used = set()
    for table in table_names():
        for sample in read_table(table):
            used |= infer(sample)[0].machine.world.used
    for page in page_names():
        for program in read_page(page):
            with tempfile.TemporaryDirectory() as folder:
                problems(program, Path(folder), None, used)
    return used


if __name__ == "__main__":
    PAGE.write_text(page_text())
    names = modelled_names()
    unused = sorted(set(names) - used_names())
    print(*unused, f"\n{len(unused)} of {len(names)} names are used by no sample or program")
