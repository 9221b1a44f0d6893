"""Reading a pickle as data. Nothing is imported, and only the caller's stand-ins are called."""

import pickletools
from collections.abc import Callable, Mapping
from typing import Any

_LITERALS = {
    *("BININT", "BININT1", "BININT2", "LONG1", "BINFLOAT"),
    *("BINUNICODE", "SHORT_BINUNICODE"),
}
_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False, "EMPTY_TUPLE": ()}
_TAKES = {"TUPLE1": 1, "TUPLE2": 2, "TUPLE3": 3, "APPEND": 1, "SETITEM": 2}
_TAKES_TO_MARK = ("TUPLE", "APPENDS", "SETITEMS")


class ForeignObject(Exception):
    """The pickle needs a class, a function or an opcode that is not allowed; the text names it."""


def read_pickle(
    data: bytes, stand_ins: Mapping[str, object], persistent: Callable[[Any], object]
) -> Any:
    """Return the pickled value. `stand_ins` maps `module.name` to what takes its place.

    A damaged pickle raises ValueError, TypeError or LookupError.
    """
    machine = _Machine(stand_ins, persistent)
    for opcode, argument, _ in pickletools.genops(data):
        machine.run(opcode.name, argument)
    return machine.stack.pop()


class _Machine:
    def __init__(self, stand_ins: Mapping[str, object], persistent: Callable[[Any], object]):
        self.stack: list[Any] = []
        self._marks: list[int] = []
        self._memo: dict[int, Any] = {}
        self._stand_ins = stand_ins
        self._persistent = persistent

    def run(self, name: str, argument: Any) -> None:
        if name in _LITERALS:
            self.stack.append(argument)
        elif name in _CONSTANTS:
            self.stack.append(_CONSTANTS[name])
        elif name in ("EMPTY_DICT", "EMPTY_LIST"):
            self.stack.append({} if name == "EMPTY_DICT" else [])
        elif name in ("BINPUT", "LONG_BINPUT", "MEMOIZE"):
            self._memo[len(self._memo) if argument is None else argument] = self.stack[-1]
        elif name in ("BINGET", "LONG_BINGET"):
            self.stack.append(self._memo[argument])
        elif name == "MARK":
            self._marks.append(len(self.stack))
        elif name in _TAKES or name in _TAKES_TO_MARK:
            self._collect(name)
        elif name not in ("PROTO", "FRAME", "STOP"):
            self.stack.append(self._stand_in(name, argument))

    def _collect(self, name: str) -> None:
        start = len(self.stack) - _TAKES[name] if name in _TAKES else self._marks.pop()
        items = self.stack[start:]
        del self.stack[start:]
        if name.startswith("TUPLE"):
            self.stack.append(tuple(items))
        elif name.startswith("APPEND"):
            list.extend(self.stack[-1], items)
        else:
            # Hashing a nested tuple can take for ever, and no key that is read is one.
            pairs = zip(items[::2], items[1::2], strict=True)
            dict.update(self.stack[-1], (pair for pair in pairs if isinstance(pair[0], str | int)))

    def _stand_in(self, name: str, argument: Any) -> object:
        if name == "BINPERSID":
            return self._persistent(self.stack.pop())
        if name == "REDUCE":
            arguments, stand_in = self.stack.pop(), self.stack.pop()
            return stand_in(*arguments)
        if name == "GLOBAL":
            wanted = argument.replace(" ", ".")
        elif name == "STACK_GLOBAL":
            member = self.stack.pop()
            wanted = ".".join((self.stack.pop(), member))
        else:
            raise ForeignObject(f"the pickle opcode {name}")
        if wanted not in self._stand_ins:
            raise ForeignObject(wanted)
        return self._stand_ins[wanted]
