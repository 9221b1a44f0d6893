"""What a server log says about expert balance, in order."""

import re
from array import array
from dataclasses import dataclass, field

MAX_POINTS = 1000

_CLOCK = re.compile(r"(?:\d{4}-)?\d\d-\d\d[ T]\d\d:\d\d:\d\d")


def clock_in(prefix: str) -> str:
    """Return the last timestamp of a line's prefix: the engine's own, not a launcher's."""
    clocks: list[str] = _CLOCK.findall(prefix)
    return clocks[-1] if clocks else ""


@dataclass
class Samples:
    """One model's samples. `clocks` has the timestamp of every `stride`-th, to stay short."""

    values: "array[float]" = field(default_factory=lambda: array("d"))
    idle: int = 0
    clocks: list[str] = field(default_factory=list)
    stride: int = 1

    def add(self, value: float, prefix: str) -> None:
        if len(self.values) == MAX_POINTS * self.stride:
            self.clocks = self.clocks[::2]
            self.stride *= 2
        if len(self.values) % self.stride == 0:
            self.clocks.append(clock_in(prefix))
        self.values.append(value)


@dataclass
class Rebalance:
    """`positions` says how many samples each model had when its first end line came."""

    positions: dict[str, int]
    clock: str
    time_s: float | None


@dataclass
class EngineLog:
    """`models` are keyed by name, which is empty where the lines give none."""

    models: dict[str, Samples] = field(default_factory=dict)
    rebalances: list[Rebalance] = field(default_factory=list)
    skipped: int = 0

    def add_line(self, model: str, value: float, has_tokens: bool, prefix: str) -> None:
        if model not in self.models:
            self.models[model] = Samples()
        if has_tokens:
            self.models[model].add(value, prefix)
        else:
            self.models[model].idle += 1

    def add_rebalance(self, prefix: str, time_s: float | None) -> None:
        positions = {model: len(samples.values) for model, samples in self.models.items()}
        self.rebalances.append(Rebalance(positions, clock_in(prefix), time_s))
