"""Small inputs in the XLA formats."""

from tests.support.parsing import FIXTURES

STORY = FIXTURES / "xla-story"
SYNC_FRAME = "sync (/venv/lib/python3.11/site-packages/torch_xla/torch_xla.py:87)"
READ = "most likely user code trying to access tensor value before torch_xla.sync"
SUMMARY = f"{'=' * 80}\nUnlowered Op usage summary (more of these ops)\n{'-' * 80}\n{'=' * 80}\n"


def prefixed(prefix, lines):
    return "".join(f"{prefix}{line}\n" for line in lines)


def block(kind, graph="a1", cause="user torch_xla.sync", frames=("main (/job/train.py:65)",)):
    lines = [
        "=" * 80,
        "Execution Cause" if kind == "Execution" else "Compilation Cause",
        f"  {cause}",
        "Graph Info: ",
        f"  Graph Hash: {graph}",
        "  Number of Graph Inputs: 10",
        "  Number of Graph Outputs: 15",
        "Python Frame Triggered Execution: ",
        *(f"  {frame}" for frame in frames),
        "-" * 80,
        "=" * 80,
    ]
    return prefixed(f"{kind} Analysis: ", lines)


def sizes(intermediate="0.500000"):
    lines = ["=" * 80, "Graph input size: 1.000000 GB"]
    lines += [f"Intermediate tensor size: {intermediate} GB", "-" * 80, "=" * 80]
    return prefixed("Post Compilation Analysis: ", lines)


def steps(count, recompile=False, **block_options):
    """A debug log of `count` steps."""
    text = ""
    for step in range(count):
        graph = f"a{step if recompile else 0}"
        if recompile or not step:
            text += block("Compilation", graph, **block_options)
        text += block("Execution", graph, **block_options)
    return text


def ir(*shapes, ops=("aten::relu",)):
    nodes = [f"{shape} xla::device_data(), location=main@train.py:64" for shape in shapes]
    nodes += [f"f32[] {op}(%0)" for op in ops]
    return "IR {\n" + "".join(f"  %{k} = {node}\n" for k, node in enumerate(nodes)) + "}"


def record(graph, body, frames=(SYNC_FRAME, "main (/job/train.py:65)"), name=""):
    named = f"Graph Name: {name}\n" if name else ""
    return (
        f"[ScheduleSyncTensorsGraph]\n{named}TensorsGraphInfo:\n{prefixed('  ', frames)}\n"
        f"Root Hashes: (b{graph})\n\n## BEGIN_GRAPH\n{body}\n\nGraph Hash: {graph}\n\n"
        "## END_GRAPH\n\n"
    )


def metric(name, samples, total="001ms000.000us", median="100.000us"):
    return (
        f"Metric: {name}\n  TotalSamples: {samples}\n  Accumulator: {total}\n"
        f"  Percentiles: 1%={median}; 50%={median}; 99%={median}\n"
    )


def counter(name, value):
    return f"Counter: {name}\n  Value: {value}\n"


def metrics_report(compilations, executions, step_count, median="100.000us"):
    return (
        metric("CompileTime", compilations)
        + metric("ExecuteTime", executions, median=median)
        + counter("MarkStep", step_count)
    )


def hlo(*instructions, x="f32[8,4]{1,0}", sharding="", computations="", name="jit_step"):
    sharded = f", sharding={sharding}" if sharding else ""
    parameter = f'%x = {x} parameter(0){sharded}, metadata={{op_name="x"}}'
    return (
        f"HloModule {name}, num_partitions=8\n\n{computations}\nENTRY %main () -> f32[] {{\n"
        + prefixed("  ", [parameter, *instructions])
        + "}\n"
    )


def allocations(*described):
    return "BufferAssignment:\n" + "".join(
        f"allocation {k}: size {text}:\n value: <{k} v @0> (size=4,offset=0): f32[]\n"
        for k, text in enumerate(described)
    )


def module(number, text, buffers="", name="jit_step"):
    """The files of one compilation."""
    stem = f"module_{number:04}.{name}"
    files = {f"{stem}.before_optimizations.txt": text, f"{stem}.cpu_after_optimizations.txt": text}
    if buffers:
        files[f"{stem}.cpu_after_optimizations-buffer-assignment.txt"] = buffers
    return files


def outcomes(report, name):
    return [(check.status, dict(check.params)) for check in report.checks if check.name == name]


def titled(blocks, title):
    return next(each for each in blocks if getattr(each, "title", "").startswith(title))


def texts(row):
    return [getattr(cell, "text", cell) for cell in row]
