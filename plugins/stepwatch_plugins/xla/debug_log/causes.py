"""Why torch_xla cuts a graph, and what to do about each reason."""

from typing import NamedTuple


class Cause(NamedTuple):
    """`text` is the log's wording, with SYNC for the name of the sync function."""

    text: str
    label: str
    advice: str


CAUSES = {
    "user_sync": Cause(
        "user SYNC",
        "Explicit sync",
        "Expected once a step. If it keeps compiling, a shape or constant varies: "
        "a graph dump shows which.",
    ),
    "parallel_loader": Cause(
        "SYNC in parallel loader at step end",
        "Data loader's sync",
        "Expected once a batch. If it keeps compiling, pad the batches and drop the last, "
        "short one.",
    ),
    "step_trace": Cause(
        "SYNC when exiting a profiler StepTrace region",
        "End of a StepTrace",
        "StepTrace syncs as it ends, so the step needs no other sync.",
    ),
    "dynamo_inputs": Cause(
        "SYNC when dynamo processing input graphs",
        "Inputs of torch.compile",
        "Work was pending on the inputs. Move it into the compiled function.",
    ),
    "dynamo_compile": Cause(
        "dynamo is compiling a FX graph to HLO",
        "torch.compile compiles",
        "Expected once per function and shape. TORCH_LOGS=recompiles,graph_breaks explains more.",
    ),
    "dynamo_execute": Cause(
        "dynamo is executing a compiled program",
        "torch.compile executes",
        "Expected once a call. Several a call mean graph breaks.",
    ),
    "torch_xla_compile": Cause(
        "torch_xla.compile",
        "torch_xla.compile",
        "Expected once a call. If it keeps compiling, fix the shapes of the arguments.",
    ),
    "compile_clear_pending": Cause(
        "torch_xla.compile clear the pending graph prior calling the target function",
        "Work before torch_xla.compile",
        "Work was pending before the call. Move it into the compiled function.",
    ),
    "value_access": Cause(
        "most likely user code trying to access tensor value before SYNC",
        "Tensor read before the sync",
        "An .item(), print, if or CPU fallback splits the step. Read values after the sync, "
        "or in xm.add_step_closure.",
    ),
    "other": Cause("", "Other", "Open the stack to see what cut the graph."),
}
_BY_TEXT = {cause.text: name for name, cause in CAUSES.items()}


def cause_of(text: str) -> str:
    neutral = text.replace("torch_xla.sync", "SYNC").replace("mark_step", "SYNC")
    return _BY_TEXT.get(" ".join(neutral.split()), "other")
