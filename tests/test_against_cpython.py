"""Generated programs: what the interpreter concludes about their variables is what CPython computes.

`python -m tests.test_against_cpython FIRST LAST` tries more seeds.
"""

import itertools
import random
import sys

from dryfit.analysis.program import follow
from dryfit.analysis.settings import Settings
from dryfit.sizes import Sym, differ
from dryfit.source.files import parse_source
from dryfit.values import ListValue
from dryfit.values.containers import read
from tests.oracle.environments import ENVIRONMENTS

START = """
a, b, c = 1, 2, 3
items, table = [4, 5], {"k": 6}
class Box:
    def __init__(self, n): self.n = n
    def grow(self, by=1):
        self.n += by
        return self.n
    @property
    def double(self): return self.n * 2
    def __enter__(self): return self.grow()
    def __exit__(self, *_): self.n -= 2
box = Box(7)
def counting(limit):
    for n in range(limit % 5):
        yield n * 2
def clamp(n, *more, top=9):
    for other in more:
        if other > top:
            return other
    return min(n, top)
"""
END = "boxed, stored, total = box.n, table['k'], sum(items)\n"
NAMES = ("a", "b", "c", "boxed", "stored", "total", "items")
# `@` stands for a number, `?` for a test, `#` for a variable and `$` for a block.
NUMBERS = (
    "(@ + @)", "(@ - @)", "(@ * 2)", "(@ // 3)", "(@ % 7)", "min(@, @)", "max(@, @)", "abs(@)",
    "(@ if ? else @)", "(@ or @)", "len(items)", "items[-1]", "items[@ % len(items)]", "table['k']",
    "table.get('j', @)", "box.double", "box.grow(@)", "sum(counting(@))", "clamp(@, @, top=@)",
    "len([n for n in items if n > @])", "(lambda n: n + a)(@)", "len(items[1:@])", "int(@ / 2)",
)  # fmt: skip
TESTS = ("@ < @", "@ == @", "@ % 2", "not (?)", "(? and ?)", "(? or ?)", "@ in items", "p", "q")
SIMPLE = (
    "# = @", "# += @", "#, # = @, @", "items.append(@)", "items[0] = @", "table['k'] += @",
    "table['j'] = @", "box.n = @", "items = items[::-1]", "if len(items) > 2: # = items.pop()",
)  # fmt: skip
BLOCKS = (
    "if ?:$", "if ?:$\nelse:$", "with box as #:$", "try:$\n if ?: raise KeyError\nexcept KeyError:$",
    "try:$\nfinally:$", "for i in range(3):$", "for i in range(2, 90, 1):\n # += i$",
    "for i in range(70):\n if ?: break$\nelse:$", "for i in counting(@):\n if ?: continue$",
    "for i, # in enumerate(items[:3]):$", "n = 0\nwhile n < 80:\n n += 3\n # = @",
)  # fmt: skip


def generated(seed):
    chance = random.Random(seed)

    def fill(form, depth):
        return "".join(part(mark, depth) for mark in form)

    def part(mark, depth):
        if mark == "#":
            return chance.choice("abc")
        if mark == "@":
            plain = depth > 3 or chance.random() < 0.6
            return chance.choice("abc125") if plain else fill(chance.choice(NUMBERS), depth + 1)
        if mark == "?":
            return fill(chance.choice(TESTS if depth < 4 else TESTS[-2:]), depth + 1)
        if mark == "$":
            return "".join(f"\n {line}" for line in statements(depth + 1, 2).splitlines())
        return mark

    def statements(depth, most):
        forms = BLOCKS + SIMPLE if depth < 2 else SIMPLE
        count = chance.randint(1, most)
        return "".join(fill(chance.choice(forms), depth) + "\n" for _ in range(count))

    return START + statements(0, 5) + END


def outcomes(code):
    """The variables at the end, for each setting of the flags that dryfit cannot know."""
    for p, q in itertools.product((False, True), repeat=2):
        names = {"p": p, "q": q}
        try:
            exec(code, names)
        except OverflowError:
            continue
        yield names


def judge(code):
    """The variables that dryfit has wrong, and how many it knows exactly."""
    source = parse_source("main.py", code.encode())
    outcome = follow(source, ENVIRONMENTS["python"].profile(), Settings(), fragments=False)
    assert not outcome.machine.bugs, code
    wrong, exact = [], 0
    runs = [] if outcome.cut_short else list(outcomes(code))
    for name in NAMES:
        value = read(outcome.module.cells.get(name))
        value = value.length if isinstance(value, ListValue) else value
        real = {len(run[name]) if name == "items" else run[name] for run in runs}
        exact += isinstance(value, int)
        if isinstance(value, int | Sym) and any(differ(value, number) for number in real):
            wrong.append(f"{name} is {real}, not {value}")
    return wrong, exact


def test_generated_programs():
    verdicts = {seed: judge(generated(seed)) for seed in range(120)}
    assert {seed: wrong for seed, (wrong, _) in verdicts.items() if wrong} == {}
    assert sum(exact for _, exact in verdicts.values()) > 0.7 * len(NAMES) * len(verdicts)


if __name__ == "__main__":
    for seed in range(*map(int, sys.argv[1:])):
        if wrong := judge(code := generated(seed))[0]:
            print(f"seed {seed}: {wrong}{code.removeprefix(START[:-1]).removesuffix(END)}")
