"""What the readers find in the files, before it is paired and judged."""

from dataclasses import dataclass, field
from typing import Any, Literal

from numpy.typing import NDArray

from stepwatch_plugins.eplb.balance import Floats

Array = NDArray[Any]
Columns = Literal["experts", "experts in use", "slots", "experts or slots"]


@dataclass
class Recording:
    """Token counts [step, layer, column], in the file's own number type.

    `ranks` lists the ranks that were read, where the engine writes a file for each GPU.
    """

    files: list[str]
    counts: Array
    layers: list[int]
    columns: Columns = "experts"
    ranks: frozenset[int] = frozenset()


@dataclass
class Placement:
    """A row of expert ids for each layer, as the file has them: maybe ragged, NaN if no number.

    `faults` are unequal sizes that joining devices into rows would hide. `devices` is kept only
    for vllm-ascend, which forbids two replicas of an expert on one of them.
    """

    file: str
    layers: list[int]
    rows: list[Floats]
    faults: list[str] = field(default_factory=list)
    devices: list[list[Floats]] | None = None


@dataclass
class Parts:
    """Everything read from an upload. `stated` holds counts such as `gpus` that files give."""

    recordings: list[Recording] = field(default_factory=list)
    placements: list[Placement] = field(default_factory=list)
    replica_counts: Array | None = None
    stated: dict[str, int] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    """Reasons why no balancedness can be trusted."""

    def state(self, file: str, name: str, count: int) -> None:
        if self.stated.setdefault(name, count) != count:
            self.warnings.append(
                f"{file} gives {count} {name}, but {self.stated[name]} were given before it; "
                f"the first is used. Set the option {name} to settle it."
            )
