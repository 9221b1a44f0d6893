"""The lines of one table of `generate_comm_debug_tracing_table`."""

import re
import sys
from functools import lru_cache

from stepwatch.sdk import UnreadableFile, counted
from stepwatch_plugins.collectives.comm_debug.dump import (
    PASSES,
    PHASES,
    ROOT,
    Dump,
    Module,
    Operation,
    kind_of,
)

_HEADINGS = dict(
    zip(("FORWARD PASS", "BACKWARD PASS", "ACTIVATION CHECKPOINTING"), PHASES, strict=True)
)
_CUT = "is cut off"
_COUNT = re.compile(r"\*([^\s*]\S*): ([0-9]{1,15})")
_NAME = re.compile(r"[^\W\d][\w.-]*")
_WHOLE_LINE = re.compile(r"(?:\*[^\s*]\S*: \d+|\*\*\S+\.(?:default|Tensor)|device mesh: .*\))")


@lru_cache(maxsize=4096)
def _items(text: str) -> tuple[str, ...]:
    """Split a printed list at the commas outside its items' brackets."""
    text = text.removeprefix("[").removesuffix("]")
    items, depth, start = [], 0, 0
    for mark in re.finditer(r"[][(),]", text):
        depth += (mark[0] in "[(") - (mark[0] in "])")
        if mark[0] == "," and depth == 0:
            items.append(text[start : mark.start()].strip())
            start = mark.end()
    return (*items, text[start:].strip()) if text else ()


class TableReader:
    """Takes the lines that follow `Global`. Other output may come between and after them."""

    def __init__(self, dump: Dump) -> None:
        self.dump = dump
        self._module = Module(ROOT)
        self._depths = {ROOT: 0}
        dump.add(self._module)
        self._phase = ""
        self._operation: Operation | None = None
        self._collectives: set[str] = set()
        self._has_all_counts = False
        self._is_after_gap = False
        self._doubtful = ""
        self._foreign_lines = 0
        self._lines_skipped = 0
        self._damage = ""
        self._may_be_cut = False

    def read(self, line: str) -> None:
        if self._damage:
            return
        if line and self._doubtful:
            name, self._doubtful = self._doubtful, ""
            text = line.lstrip(" ")
            if text in _HEADINGS or text.startswith(("*module type", name.lstrip(" ") + ".")):
                self._is_after_gap = False
                self.read(name)
        if line and self._take(line):
            self._lines_skipped += self._foreign_lines
            self._foreign_lines, self._is_after_gap = 0, False
        else:
            self._foreign_lines += bool(line) and not self._doubtful
            self._is_after_gap = True

    def read_unended(self, line: str) -> None:
        """Take the last line of a file that has no final line end."""
        text = line.lstrip(" ")
        if self._damage or line[:1].strip() or (self._is_after_gap and not text.startswith("*")):
            self.read(line)
        elif _WHOLE_LINE.fullmatch(text) or (text in _HEADINGS and self._module.name != ROOT):
            self.read(line)
            self._may_be_cut = True
        else:
            self._damage = _CUT

    def interrupt(self) -> None:
        """Note that the file ends in the middle of another rank's line."""
        if not self._is_after_gap:
            self._damage = self._damage or _CUT

    def _take(self, line: str) -> bool:
        text = line.lstrip(" ")
        indent = len(line) - len(text)
        within = indent - 4 * self._depths[self._module.name]
        if text.startswith("*"):
            return self._take_starred(text, within)
        if text in _HEADINGS:
            return self._take_heading(_HEADINGS[text], within)
        if within == 6:
            return self._take_input(text)
        return indent > 0 and indent % 4 == 0 and self._take_module(line, text, indent // 4)

    def _take_heading(self, phase: str, within: int) -> bool:
        if within != 2 or (self._phase and PHASES.index(phase) <= PHASES.index(self._phase)):
            return self._is_mixed()
        self._end_operation()
        self._phase = phase
        self._collectives.clear()
        self._has_all_counts = phase not in PASSES
        return True

    def _take_starred(self, text: str, within: int) -> bool:
        if within == 4 and self._phase and text.startswith("**") and text[2:3] not in "* ":
            self._end_operation()
            self._operation = Operation(sys.intern(text[2:]))
            self._has_all_counts = self._phase != "forward"
        elif count := _COUNT.fullmatch(text):
            if within != 4 or self._phase not in PASSES or count[1] in self._collectives:
                return not self._foreign_lines and self._is_mixed()
            self._collectives.add(count[1])
            self._module.counts[self._phase, kind_of(count[1])] += int(count[2])
        elif within == 0 and text.startswith("*module type: "):
            self._module.type = text.partition(": ")[2]
        elif within == 1 and not self._phase and ": " in text:
            name, _, placements = text[1:].partition(": ")
            self._module.parameters[name] = placements
        else:
            return text == "*Parameter List"
        return True

    def _take_input(self, text: str) -> bool:
        label, _, value = text.partition(": ")
        if self._operation is None:
            return False
        if label == "shape":
            self._operation = self._operation._replace(shapes=_items(value))
        elif label == "sharding":
            self._operation = self._operation._replace(shardings=_items(value))
        elif label == "device mesh":
            self._operation = self._operation._replace(mesh=sys.intern(value))
        else:
            return False
        return True

    def _take_module(self, line: str, name: str, depth: int) -> bool:
        if "." not in name or name.partition(".")[0] not in self.dump.modules:
            if not _NAME.fullmatch(name):
                return False
            if self._is_after_gap:
                # It may be a line of a traceback: the next line decides.
                self._doubtful = line
                return False
        if name in self.dump.modules:
            return self._is_mixed()
        self.dump.refuse_depth(depth)
        self._end_operation()
        self._module, self._phase, self._has_all_counts = Module(name), "", False
        self._depths[name] = depth
        self.dump.add(self._module)
        return True

    def _is_mixed(self) -> bool:
        self._damage = "has lines out of order, as when several ranks print at once,"
        return True

    def _end_operation(self) -> None:
        if self._operation:
            self.dump.add_operation(self._module, self._phase, self._operation)
            self._operation = None

    def finish(self) -> Dump:
        """Return the dump, or raise if its totals are not whole."""
        dump = self.dump
        self._link_parents()
        if self._may_be_cut and self._has_counts_to_come():
            self._damage = _CUT
        elif self._may_be_cut:
            dump.warnings.append(f"{dump.file} has no final line end, so it may be cut off.")
        if self._damage:
            self._keep_whole_modules()
        else:
            self._end_operation()
        if self._lines_skipped:
            skipped = counted(self._lines_skipped, "line")
            dump.warnings.append(
                f"Skipped {skipped} of other output in the table of {dump.source}."
            )
        return dump

    def _has_counts_to_come(self) -> bool:
        """Tell whether the last module's ancestors count more than their children so far."""
        own = self.dump.own_counts()
        return any(+own[ancestor.name] for ancestor in self._module.ancestors)

    def _keep_whole_modules(self) -> None:
        dump, last = self.dump, self._module.name
        if last == ROOT and not self._has_all_counts:
            raise UnreadableFile(
                f"The table in {dump.source} {self._damage} before the end of its totals. "
                "Send the whole table, and give each rank a file of its own."
            )
        if not self._has_all_counts:
            del dump.modules[last]
        dump.is_partial = True
        dump.warnings.append(
            f"The table in {dump.source} {self._damage} at {last}. The totals and the modules "
            "before it are kept; the counts of modules, parameters and operations are left out."
        )

    def _link_parents(self) -> None:
        root, *modules = self.dump.modules.values()
        stack = [root]
        for module in modules:
            depth = self._depths[module.name]
            while self._depths[stack[-1].name] >= depth:
                stack.pop()
            module.parent = self._parent_of(module, stack[-1], depth)
            stack.append(module)

    def _parent_of(self, module: Module, above: Module, depth: int) -> Module:
        """Return the module above it, or the one that its name points to.

        The table is in order of first calls, so an expert that only a later micro-batch reaches
        stands far below its parent.
        """
        name = module.name
        for _ in range(min(name.count("."), 8)):
            name = name.rpartition(".")[0]
            owner = self.dump.modules.get(name)
            if owner and self._depths[name] == depth - 1 and module.counts <= owner.counts:
                return owner if owner.parent or name == ROOT else above
        return above
