"""From an HLO dump's compilations to its report."""

import re
from collections.abc import Iterator, Sequence

from stepwatch.sdk import Check, Measurement, Report, UnreadableFile, Upload, shorten
from stepwatch_plugins.xla.hlo_dump.folder import ModuleFiles, find_modules
from stepwatch_plugins.xla.hlo_dump.metrics import METRICS
from stepwatch_plugins.xla.hlo_dump.module import read_compilation
from stepwatch_plugins.xla.hlo_dump.summary import TORCH_XLA_NAME, ModuleSummary
from stepwatch_plugins.xla.limits import BENCHMARK, XlaOptions, largest, verdicts

MAX_MODULES_SHOWN = 1000
MAX_FLAGS = 100
_FLAG = re.compile(r"(\w{1,100}): (.+)")


def parse(upload: Upload[XlaOptions]) -> Report:
    report = Report()
    modules = find_modules(upload.files, report.warnings)
    summaries: dict[str, ModuleSummary] = {}
    file_warnings: list[str] = []
    for module in modules:
        compilation = read_compilation(module, file_warnings)
        name = compilation.name
        summaries.setdefault(name, ModuleSummary(name, compilation)).add(compilation)
    if not any(summary.values for summary in summaries.values()):
        raise UnreadableFile(
            f"{upload.name} holds no whole HLO module. Send the folder that "
            "XLA_FLAGS=--xla_dump_to=DIR filled, with its *_optimizations.txt files."
        )
    allowed = upload.options.allowed_repeats
    ranked = sorted(summaries.values(), key=lambda summary: _rank(summary, allowed), reverse=True)
    order = {summary.name: -position for position, summary in enumerate(ranked)}
    report.measurements = [METRICS["modules"].measure(BENCHMARK, len(modules))]
    for name in largest(order, upload.options.top_series, "modules", report.warnings):
        report.measurements += _measurements(summaries[name])
    report.checks = _checks(ranked, allowed, report.warnings)
    report.environment = _flags(modules)
    report.warnings += file_warnings
    report.detail = {"allowed": allowed, "names": len(ranked)}
    shown = ranked[:MAX_MODULES_SHOWN]
    report.attachments.add_json("modules", [summary.overview() for summary in shown])
    for position, summary in enumerate(shown):
        report.attachments.add_json(f"module/{position}", summary.details())
    return report


def _rank(summary: ModuleSummary, allowed: int) -> tuple[int, bool]:
    """By memory, so that small helpers, which JAX recompiles often, never displace the model."""
    sizes = [summary.values.get((metric, ""), 0) for metric in ("total_bytes", "argument_bytes")]
    return max(sizes), summary.count > allowed


def _measurements(summary: ModuleSummary) -> Iterator[Measurement]:
    module = {"module": summary.name}
    yield METRICS["module_compilations"].measure(BENCHMARK, summary.count, module)
    for (metric, op), value in summary.values.items():
        params = module | {"op": op} if op else module
        yield METRICS[metric].measure(BENCHMARK, value, params, file=summary.files[metric, op])


def _checks(summaries: Sequence[ModuleSummary], allowed: int, warnings: list[str]) -> list[Check]:
    failures = []
    for summary in summaries:
        # Each host's folder has its own copy of a compilation, perhaps under another id.
        if (repeats := max(summary.by_folder.values(), default=0)) > allowed:
            why = summary.why_repeated()
            detail = f"Compiled {repeats:,} times{': ' if why else ''}{why}."
            if summary.name == TORCH_XLA_NAME:
                detail += " torch_xla gives every graph this name."
            failures.append(Check("no_recompilation", "fail", {"module": summary.name}, detail))
    is_dump = any(summary.by_folder for summary in summaries)
    skip = "" if is_dump else "A lone module does not tell how often it was compiled."
    return verdicts("no_recompilation", failures, warnings, skip)


def _flags(modules: Sequence[ModuleFiles]) -> dict[str, str]:
    """The flags that differ from the defaults. One with several values lists them all."""
    flags: dict[str, set[str]] = {}
    for module in modules:
        for line in module.files["options"].lines() if "options" in module.files else ():
            flag = _FLAG.fullmatch(line.rstrip())
            if flag and not flag[1].startswith("xla_dump_"):
                flags.setdefault(flag[1], set()).add(flag[2].strip('"'))
    names = sorted(flags)[:MAX_FLAGS]
    return {name: shorten(", ".join(sorted(flags[name])), 500) for name in names}
