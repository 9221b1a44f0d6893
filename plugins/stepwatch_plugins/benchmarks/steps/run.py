"""One training run: what its lines said, and the summary of its steps."""

from dataclasses import dataclass, field

from stepwatch.sdk import ParamValue, StepSummary
from stepwatch_plugins.benchmarks.steps.pace import Pace


@dataclass
class Run:
    """`summaries` and `curves` are by column: `time_ms`, `samples`, `tps`, `tflops`, `mfu`, `loss`.

    A curve is a list of steps and a list of values. The `..._step` fields hold the first step at
    which that happened.
    """

    file: str
    params: dict[str, ParamValue] = field(default_factory=dict)
    facts: dict[str, str] = field(default_factory=dict)
    has_banner: bool = False
    has_started: bool = False
    has_ended: bool = False
    error: str = ""

    lines: int = 0
    dropped: int = 0
    first_step: int = 0
    first_kept_step: int = 0
    latest_step: int = 0
    planned_steps: int | None = None
    peak_bytes: float | None = None
    final_loss: float | None = None
    bad_loss_step: int | None = None
    bad_grad_norm_step: int | None = None
    ends_with_bad_grad_norm: bool = False

    summaries: dict[str, StepSummary] = field(default_factory=dict)
    curves: dict[str, list[list[float]]] = field(default_factory=dict)
    pace: Pace | None = None

    def saw_memory(self, size_bytes: float) -> None:
        self.peak_bytes = max(self.peak_bytes or 0, size_bytes)
