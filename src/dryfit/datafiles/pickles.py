"""The structure of a pickle, from its opcodes. Nothing that it names is imported or called."""

from __future__ import annotations

from collections.abc import Callable
from typing import IO, Any

from dryfit.datafiles.reading import Malformed

_MOST_OPCODES = 1_000_000
_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False}
_LITERALS = ("INT", "BININT", "LONG", "FLOAT", "BINFLOAT", "BYTEARRAY")
_TEXTS = ("STRING", "UNICODE", "UNICODE8", "BYTES", "BYTES8")
_SKIPPED = frozenset({"PROTO", "FRAME", "READONLY_BUFFER"})


class Opaque:
    """A global, or what calling one would give. `state` is what the pickle would put into it."""

    __slots__ = ("name", "state")

    def __init__(self, name: str = "") -> None:
        self.name = name
        self.state: object = None


# Given a global's dotted name and the arguments, what stands for the call; `None` for an `Opaque`.
Builder = Callable[[str, tuple[Any, ...]], object]


def outline(file: IO[bytes], build: Builder) -> object:
    """The next pickle in a bounded stream, as plain containers that may be shared or hold themselves.

    A persistent id stands for itself.
    """
    from pickletools import genops

    machine = _Stack(build)
    try:
        for count, (opcode, argument, _) in enumerate(genops(file)):
            if count > _MOST_OPCODES:
                raise Malformed("it holds too many objects")
            if opcode.name == "STOP":
                return machine.stack.pop()
            machine.step(opcode.name, argument)
    except (ValueError, LookupError, TypeError, OverflowError) as error:
        raise Malformed("it is damaged, or is not a pickle") from error
    raise Malformed("it is cut short")


def fill(target: object, flat: list[Any]) -> None:
    """Put alternating keys and values into a dictionary. A key that is not plain becomes an `Opaque`."""
    if isinstance(target, dict):
        for key, value in zip(flat[::2], flat[1::2], strict=True):
            plain = isinstance(key, str) or (isinstance(key, int) and abs(key) < 1 << 31)
            target[key if plain else Opaque()] = value


class _Stack:
    def __init__(self, build: Builder) -> None:
        self.build = build
        self.stack: list[Any] = []
        self.marks: list[int] = []
        self.memo: dict[int, Any] = {}

    def take(self, count: int) -> list[Any]:
        if not 0 <= count <= len(self.stack):
            raise IndexError(count)
        taken = self.stack[len(self.stack) - count :]
        del self.stack[len(self.stack) - count :]
        return taken

    def marked(self) -> list[Any]:
        return self.take(len(self.stack) - self.marks.pop())

    def step(self, name: str, argument: Any) -> None:
        stack = self.stack
        if name.endswith("PUT") or name == "MEMOIZE":
            self.memo[len(self.memo) if argument is None else argument] = stack[-1]
        elif name.endswith("GET"):
            stack.append(self.memo[argument])
        elif name.startswith(_LITERALS) or name.endswith(_TEXTS):
            stack.append(argument)
        elif name in _CONSTANTS:
            stack.append(_CONSTANTS[name])
        elif name == "MARK":
            self.marks.append(len(stack))
        elif name not in _SKIPPED and not self.container(name):
            self.construct(name, argument)

    def container(self, name: str) -> bool:
        stack = self.stack
        if name in ("TUPLE1", "TUPLE2", "TUPLE3"):
            stack.append(tuple(self.take(int(name[-1]))))
        elif name.removeprefix("EMPTY_") in ("TUPLE", "LIST", "DICT"):
            items = [] if name.startswith("EMPTY_") else self.marked()
            stack.append({} if "DICT" in name else tuple(items) if "TUPLE" in name else items)
            fill(stack[-1], items)
        elif name in ("APPEND", "APPENDS", "ADDITEMS"):
            items = self.take(1) if name == "APPEND" else self.marked()
            if isinstance(stack[-1], list):
                stack[-1] += items
        elif name in ("SETITEM", "SETITEMS"):
            items = self.take(2) if name == "SETITEM" else self.marked()
            fill(stack[-1], items)
        else:
            return False
        return True

    def construct(self, name: str, argument: Any) -> None:
        stack = self.stack
        if name == "GLOBAL":
            stack.append(Opaque(argument.replace(" ", ".")))
        elif name == "STACK_GLOBAL":
            parts = self.take(2)
            stack.append(Opaque(".".join([part[:200] for part in parts])))
        elif name in ("REDUCE", "NEWOBJ", "NEWOBJ_EX"):
            callee, arguments, *_ = self.take(3 if name == "NEWOBJ_EX" else 2)
            called = callee.name if isinstance(callee, Opaque) else ""
            built = self.build(called, arguments) if isinstance(arguments, tuple) else None
            stack.append(Opaque(called) if built is None else built)
        elif name == "BUILD":
            state = stack.pop()
            if isinstance(stack[-1], Opaque):
                stack[-1].state = state
        elif name == "DUP":
            stack.append(stack[-1])
        elif name == "POP":
            stack.pop()
        elif name == "POP_MARK":
            self.marked()
        elif name in ("INST", "OBJ", "FROZENSET"):
            self.marked()
            stack.append(Opaque())
        elif name != "BINPERSID":
            stack.append(Opaque())
