"""The names that the ddl-benchmarks driver gives its logs."""

import re

from stepwatch.sdk import ParamValue

INTERCONNECTS = {"0": "10GbE with TCP/IP", "1": "100GbIB with RDMA", "2": "100GbE with TCP/IP"}
DISPLAY_NAMES = {
    "method": {
        "bspa2a": "BSP-A2A",
        "wfbp": "WFBP-A2A",
        "mgwfbp": "MG-WFBP",
        "bytescheduler": "ByteScheduler-A2A",
        "bspps": "BSP-PS",
        "wfbpps": "WFBP-PS",
        "byteschedulerps": "ByteScheduler-PS",
        "signum": "Signum",
        "eftopk": "TopK-SGD",
    },
    "model": {"resnet50": "ResNet-50", "bert": "BERT-Large", "bert_base": "BERT-Base"},
}

_NAME = re.compile(
    r"rdma-(\d)-method-(\w{1,60})-dnn-([\w.-]{1,60}?)-bs-(\d{1,9})-nworker-(\d{1,9})"
    r"-compressor-(\w{1,60})"
)


def params_in_name(text: str) -> dict[str, ParamValue]:
    """Return the params of the last log name in a path or a command, if it has one."""
    if not (names := _NAME.findall(text)):
        return {}
    rdma, method, model, batch_size, workers, compressor = names[-1]
    return {
        "interconnect": INTERCONNECTS.get(rdma, f"rdma-{rdma}"),
        "method": method,
        "model": model,
        "batch_size": int(batch_size),
        "gpus": int(workers),
        **({} if compressor.lower() == "none" else {"compressor": compressor}),
    }
