"""The facts about a run that a results file may pass on. Only listed keys are ever read."""

import re

from stepwatch.sdk import shorten
from stepwatch_plugins.validation.lm_eval.results import Results

_FROM_ENV_INFO = {
    "accelerator": re.compile(
        r"^GPU models and configuration:\s{0,4}(?:GPU \d+: )?(?!Could not|No |N/A|Nvidia driver)"
        r"(\w[^\n(]*)",
        re.MULTILINE,
    ),
    "torch": re.compile(r"^PyTorch version: (\d\S*)", re.MULTILINE),
    "cuda": re.compile(r"^CUDA used to build PyTorch: (\d\S*)", re.MULTILINE),
    "rocm": re.compile(r"^ROCM used to build PyTorch: (\d\S*)", re.MULTILINE),
    "driver": re.compile(r"^Nvidia driver version: (\d\S*)", re.MULTILINE),
}


def environment_of(results: Results) -> dict[str, str]:
    document, config, arguments = results.document, results.section("config"), results.model_args
    facts = {
        "lm_eval": document.get("lm_eval_version"),
        "transformers": document.get("transformers_version"),
        "model_backend": config.get("model"),
        "model_dtype": config.get("model_dtype") or arguments.get("dtype"),
        "model_revision": config.get("model_revision") or arguments.get("revision"),
        "model_sha": config.get("model_sha"),
        "quantization": arguments.get("quantization"),
        "eval_batch_size": config.get("batch_size"),
    }
    if isinstance(report := document.get("pretty_env_info"), str):
        for name, pattern in _FROM_ENV_INFO.items():
            if match := pattern.search(report):
                facts[name] = match[1].strip()
    if config.get("device") == "cpu":
        facts.pop("accelerator", None)
    return {
        name: shorten(str(value), 200)
        for name, value in facts.items()
        if value and isinstance(value, str | int)
    }
