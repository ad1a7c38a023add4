"""Comparing what dryfit infers for a sample with what the real framework did."""

import ast
import os
import tempfile
import traceback
from pathlib import Path

from dryfit.analysis.program import follow
from dryfit.analysis.settings import Settings
from dryfit.sizes import DATA, DYNAMIC, Sym, equal, kinds, settled
from dryfit.source.files import Source
from dryfit.values import DictValue, Instance, ListValue, Tensor, Unknown
from dryfit.values.containers import read
from tests.oracle.environments import ENVIRONMENTS, ROOT, ask, load_answers, save_answers

RECORDED = Path(__file__).with_name("recorded")
_CACHED = ROOT / ".cache" / "conformance"
# A sample that fails in one of these ways is itself broken, or names what that version lacks.
_BROKEN = ("NameError", "SyntaxError", "ImportError", "ModuleNotFoundError")


def is_live(environment):
    return not ENVIRONMENTS[environment].folder


def answers_path(table, environment):
    return (_CACHED if is_live(environment) else RECORDED) / environment / f"{table}.json"


def record(table, environment, samples, again=False):
    """Run the samples whose answers are not stored yet, and drop the answers that nothing needs."""
    path = answers_path(table, environment)
    known = {} if again else load_answers(path)
    new = list({sample.key: sample for sample in samples if sample.key not in known}.values())
    known |= zip(
        [s.key for s in new], ask(environment, [{"code": s.code} for s in new]), strict=True
    )
    answers = {sample.key: known[sample.key] for sample in samples}
    save_answers(path, answers)
    return answers


def infer(sample):
    """The outcome of following a sample, and the value of its last expression."""
    tree = ast.parse(sample.code)
    last = tree.body[-1]
    target = ast.copy_location(ast.Name("result_", ast.Store()), last)
    tree.body[-1] = ast.copy_location(ast.Assign([target], last.value), last)
    source = Source(
        os.path.join(tempfile.gettempdir(), "no-such-folder", "sample.py"), sample.code, tree
    )
    outcome = follow(
        source, ENVIRONMENTS[sample.environment].profile(), Settings(), fragments=False
    )
    return outcome, read(outcome.module.cells.get("result_", Unknown()))


def disagreement(sample, answer, used=None):
    """What is wrong with dryfit's verdict on a sample, or None."""
    outcome, value = infer(sample)
    cx = outcome.machine
    if used is not None:
        used |= cx.world.used
    errors = [finding for finding in outcome.findings if finding.severity == "error"]
    if cx.bugs:
        return "BUG " + "".join(traceback.format_exception(cx.bugs[0], limit=-3))
    if "fails" in answer:
        real = f"{answer['fails']}: {answer['message']}"
        if answer["fails"] in _BROKEN:
            return f"BROKEN SAMPLE {real}"
        return None if errors or sample.gap else f"MISSED {real}"
    if errors:
        return f"FALSE ERROR {errors[0].message}; really {answer['gives']}"
    verdicts = set(compare(value, answer["gives"]))
    if "wrong" in verdicts or (verdicts and not sample.gap):
        return f"{'WRONG' if 'wrong' in verdicts else 'GAP'} {value!r}; really {answer['gives']}"
    return None


def _compare_size(size, real):
    if size is None or real is None:
        dynamic = size is None or (isinstance(size, Sym) and DYNAMIC in kinds(size))
        # dryfit may know a size that the framework's static shape leaves open.
        if not dynamic or real is not None:
            yield from ["gap"] if dynamic or isinstance(size, Sym) else []
    elif equal(size, real) is False:
        yield "wrong"
    elif isinstance(settled(size), Sym) and DATA not in kinds(size):
        yield "gap"


def _compare_tensor(tensor, real):
    shape = tensor.shape
    if shape is None or real["shape"] is None:
        yield from ["gap"] if real["shape"] is not None else []
        return
    if len(shape) != len(real["shape"]):
        yield "wrong"
        return
    for size, actual in zip(shape, real["shape"], strict=True):
        yield from _compare_size(size, actual)
    if tensor.dtype is not None and real["dtype"] != "other" and real["dtype"] not in tensor.dtype:
        yield "wrong"
    if tensor.values is not None and "values" in real:
        pairs = zip(tensor.values, real["values"], strict=True)
        yield from ["wrong" for mine, theirs in pairs if equal(mine, theirs) is False]


def compare(value, real):
    """Yields "wrong" or "gap" for each part of an inferred value that differs from the real one."""
    if isinstance(value, Instance) and "__tensor__" in value.cells:
        value = read(value.cells["__tensor__"])
    if isinstance(real, dict) and "object" in real:
        return
    if isinstance(real, dict) and "shape" in real:
        if isinstance(value, Tensor):
            yield from _compare_tensor(value, real)
        elif isinstance(value, int | Sym) and "values" in real and real["shape"] == []:
            yield from _compare_size(value, real["values"][0])
        elif isinstance(value, Unknown) and not value.kind:
            yield "gap"
        elif real["shape"] != [] or not isinstance(value, int | float | Sym | str | Unknown):
            yield "wrong"
    elif isinstance(value, Unknown):
        yield from [] if value.data and isinstance(real, bool | int) else ["gap"]
    elif isinstance(real, list) and isinstance(value, tuple | ListValue):
        yield from _compare_items(value, real)
    elif isinstance(real, dict) and isinstance(value, DictValue):
        mine = {str(key): item for key, item in value.entries()}
        if mine.keys() != real["dict"].keys():
            yield "gap" if value.open else "wrong"
        for key in mine.keys() & real["dict"].keys():
            yield from compare(mine[key], real["dict"][key])
    elif isinstance(value, Tensor) and value.shape == () and isinstance(real, int):
        yield from _compare_size(value.values[0], real) if value.values else []
    elif isinstance(value, Sym) and (real is None or isinstance(real, int)):
        yield from _compare_size(value, real)
    elif value != real:
        yield "gap" if real is None and isinstance(value, int) else "wrong"


def _compare_items(value, real):
    items = value if isinstance(value, tuple) else value.items
    if items is None:
        yield from _compare_size(value.length, len(real))
    elif len(items) != len(real):
        yield "wrong"
    else:
        for item, actual in zip(items, real, strict=True):
            yield from compare(item, actual)
