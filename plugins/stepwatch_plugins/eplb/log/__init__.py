"""The `eplb-log` format: the balancedness lines of SGLang and vLLM server logs."""

from collections.abc import Sequence

from stepwatch.sdk import InputFile, Plugin
from stepwatch_plugins.eplb.log.explanation import explain
from stepwatch_plugins.eplb.log.metrics import METRICS
from stepwatch_plugins.eplb.log.parser import parse
from stepwatch_plugins.eplb.log.view import view


def recognise(files: Sequence[InputFile]) -> list[InputFile]:
    # The first marker is part of both engines' lines, so other logs are searched only once.
    return [
        file
        for file in files
        if file.contains("alancedness")
        and (
            file.contains("[Expert Balancedness]")
            or (file.contains("EPLB step:") and file.contains("balancedness="))
        )
    ]


plugin = Plugin(
    format="eplb-log",
    description="Expert balancedness and rebalances in SGLang and vLLM server logs.",
    recognise=recognise,
    parse=parse,
    view=view,
    explain=explain,
    metrics=METRICS,
    display_names={"engine": {"sglang": "SGLang", "vllm": "vLLM"}},
)
