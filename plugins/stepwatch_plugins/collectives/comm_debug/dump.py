"""One rank's dump, whether it came as JSON or as a table."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from stepwatch.sdk import UnreadableFile, counted

ROOT = "Global"
PASSES = ("forward", "backward")
PHASES = (*PASSES, "recompute")
MAX_DEPTH = 64
MAX_MODULES = 100_000
MAX_OPERATION_ROWS = 500_000

# In the order of search: a name that holds `reducescatter` also holds `reduce` and `scatter`.
KINDS = (
    "all_reduce",
    "all_gather",
    "reduce_scatter",
    "all_to_all",
    "broadcast",
    "gather",
    "scatter",
    "reduce",
)
_TRIVIAL = {
    *(f"aten.{name}.default" for name in ("detach", "t", "view", "_to_copy", "as_strided")),
    "aten.transpose.int",
}

Counts = Counter[tuple[str, str]]
"""Collectives by pass and kind."""


def kind_of(collective: str) -> str:
    """Return one name for all spellings of a collective. An unknown name stays as it is."""
    word = collective.rpartition(".")[2].replace("_", "")
    return next((kind for kind in KINDS if kind.replace("_", "") in word), collective)


def spoken(kind: str) -> str:
    return kind.replace("_", "-") if kind in KINDS else kind


def count_of(count: int, kind: str) -> str:
    """Write `2 all-gathers`."""
    return counted(count, spoken(kind) if kind in KINDS else f"{kind} call")


def in_pass(counts: Counts, wanted: str) -> int:
    return sum(count for (name, _), count in counts.items() if name == wanted)


class Operation(NamedTuple):
    """An operator with the shapes and placements of its DTensor inputs, if it has any."""

    name: str
    shapes: tuple[str, ...] = ()
    shardings: tuple[str, ...] = ()
    mesh: str = ""

    @property
    def is_telling(self) -> bool:
        """Whether every noise level from 1 up lists it."""
        return bool(self.shardings) and self.name not in _TRIVIAL


Operations = dict[str, Counter[Operation]]
"""Calls by phase, in the order of each operation's first call."""


@dataclass(eq=False)
class Module:
    """A node of the tree. Its `counts` include its children's; its `operations` do not."""

    name: str
    parent: "Module | None" = None
    type: str = ""
    parameters: dict[str, str] = field(default_factory=dict)
    counts: Counts = field(default_factory=Counter)
    operations: Operations = field(default_factory=dict)

    @property
    def ancestors(self) -> list["Module"]:
        """From the parent up to `Global`."""
        return [self.parent, *self.parent.ancestors] if self.parent else []


@dataclass
class Dump:
    """Modules by name: `Global` first, and each parent before its children.

    In a dump that `is_partial`, the counts that are there are right, but modules are missing.
    """

    file: str
    rank: str = ""
    modules: dict[str, Module] = field(default_factory=dict)
    is_partial: bool = False
    warnings: list[str] = field(default_factory=list)
    dtensor_ops: Counter[str] = field(default_factory=Counter)
    operation_rows: int = 0
    calls_not_kept: int = 0

    @property
    def source(self) -> str:
        return f"{self.file} {self.rank}".rstrip()

    @property
    def totals(self) -> Counts:
        return self.modules[ROOT].counts

    def refuse_depth(self, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise UnreadableFile(
                f"{self.file} nests modules more than {MAX_DEPTH} levels deep, which is the limit. "
                "Trace an inner part of the model."
            )

    def add(self, module: Module) -> None:
        if len(self.modules) > MAX_MODULES:
            raise UnreadableFile(
                f"{self.file} has more than {MAX_MODULES:,} modules, which is the limit. "
                "Trace a part of the model."
            )
        self.modules[module.name] = module

    def add_operation(self, module: Module, phase: str, operation: Operation) -> None:
        self.dtensor_ops[phase] += operation.is_telling
        calls = module.operations.setdefault(phase, Counter())
        if operation not in calls:
            if self.operation_rows >= MAX_OPERATION_ROWS:
                self.calls_not_kept += 1
                return
            self.operation_rows += 1
        calls[operation] += 1

    def own_counts(self) -> dict[str, Counts]:
        """Return each module's counts less its children's; below zero if they contradict."""
        own = {name: module.counts.copy() for name, module in self.modules.items()}
        for module in self.modules.values():
            if module.parent:
                own[module.parent.name].subtract(module.counts)
        return own
