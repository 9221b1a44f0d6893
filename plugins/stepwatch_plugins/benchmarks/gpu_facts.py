"""What any GPU job's log reveals about its hardware and software."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from stepwatch.sdk import Finding, Report, list_some

MAX_HOSTS = 16
_MAX_VALUES = 10_000
_VERSION = r"(\d[\w.+-]{0,60})"
_DOTS = r"\.{2,60} "

# The text that announces a fact, and the pattern of what follows it.
_FACTS = (
    ("nccl", "NCCL version ", r"(\d+\.\d+\.\d+)"),
    ("cuda", "NCCL version ", r"[\d.]{5,20}\+cuda(\d+\.\d+)"),
    ("rccl", "RCCL version ", r"(?:: )?(\d+\.\d+\.\d+)"),
    ("cuda_driver", "cudaDriverVersion ", r"(\d{4,5})\b"),
    ("nccl_network", "NCCL INFO Using network ", r"(\w[\w ./-]{0,60})"),
    ("offered_network", "NCCL INFO NET/", r"(IB|Socket) : Using \[\d"),
    ("offered_network", "NCCL INFO NET/", r"(OFI) Selected [Pp]rovider"),
    ("torch", "torch version ", _DOTS + _VERSION),
    ("torch_cuda", "torch cuda version ", _DOTS + _VERSION),
    ("hip", "torch hip version ", _DOTS + _VERSION),
    ("deepspeed", "deepspeed info ", _DOTS + _VERSION),
    ("torchtitan", "torchtitan version: ", r"(?!0\.0\.0)" + _VERSION),
    ("accelerator", "CUDA capacity: ", r"(.{1,80}?) with [\d.]+ ?GiB"),
    ("accelerator", "XPU capacity: ", r"(.{1,80}?) with [\d.]+ ?GiB"),
    ("accelerator", "-> device: ", r"\d+, name: ([^,\n]{1,80}), pci bus id"),
    ("accelerator", "physical GPU (device: ", r"\d+, name: ([^,\n]{1,80}), pci bus id"),
)
_PATTERNS = [(name, marker, re.compile(re.escape(marker) + rest)) for name, marker, rest in _FACTS]
_HOST_MARKERS = ("NCCL INFO Using network ", "NCCL INFO NET/")
_NETWORK_LINE = re.compile(r"NCCL INFO (?:Using network |NET/)")
_HOST = re.compile(r"(?<![\w.-])([\w.-]{1,64}):\d+:\d+ \[\d+\] $")
_FASTEST_FIRST = ("OFI", "IB", "Socket")

FACT_MARKERS = tuple(dict.fromkeys(marker for _, marker, _ in _FACTS))


@dataclass
class GpuFacts:
    """Collects facts from an upload's logs. Where they differ, all values are kept."""

    _values: dict[str, dict[str, None]] = field(default_factory=dict)

    def add(self, name: str, value: str) -> None:
        values = self._values.setdefault(name, {})
        if value.strip() and len(values) < _MAX_VALUES:
            values[value.strip()] = None

    def read(self, text: str, markers: Collection[str] = FACT_MARKERS) -> None:
        """Take the facts from whole lines, of which only `markers` can be in the text."""
        for name, marker, pattern in _PATTERNS:
            if marker in markers:
                for value in dict.fromkeys(pattern.findall(text)):
                    self.add(name, _driver_version(value) if name == "cuda_driver" else value)
        if any(marker in markers for marker in _HOST_MARKERS):
            for host in _hosts(text):
                self.add("logging_hosts", host)

    def environment(self) -> dict[str, str]:
        """Return the facts under their environment keys."""
        facts = {name: list(values) for name, values in self._values.items() if values}
        # NCCL names every network that it could use; old versions do not say which they chose.
        offered = facts.pop("offered_network", [])
        stand_ins = {
            "nccl_network": [name for name in _FASTEST_FIRST if name in offered][:1],
            "cuda": facts.pop("torch_cuda", []),
            "hosts": facts.pop("logging_hosts", []),
            "rccl" if "rccl_tests" in facts or "rccl" in facts else "nccl": facts.pop(
                "linked_library", []
            ),
        }
        facts = {name: values for name, values in stand_ins.items() if values} | facts
        if "accelerator" in facts:
            facts["accelerator"] = facts["accelerator"][:1]
        return {name: list_some(sorted(values), MAX_HOSTS) for name, values in facts.items()}

    def warnings(self) -> list[str]:
        names = list(self._values.get("accelerator", ()))
        if len(names) < 2:
            return []
        return [
            f"The log names several accelerators ({list_some(names, MAX_HOSTS)}), "
            "and the first is taken. "
            "Give the run's hardware to choose its class."
        ]


def _driver_version(code: str) -> str:
    return f"{int(code) // 1000}.{int(code) % 1000 // 10}"


def _hosts(text: str) -> Iterator[str]:
    for line in _NETWORK_LINE.finditer(text):
        if host := _HOST.search(text, max(0, line.start() - 100), line.start()):
            yield host[1]


def network_findings(before: Report, after: Report) -> list[Finding]:
    """Tell when NCCL ran over another network, if both logs name theirs."""
    old, new = (report.environment.get("nccl_network") for report in (before, after))
    if not old or not new or old == new:
        return []
    return [Finding(f"NCCL's network transport changed from {old} to {new}.", strength=0.5)]
