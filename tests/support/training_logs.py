"""Lines of Megatron-LM, torchtitan and Horovod logs, in their real layouts."""

import statistics

MEGATRON_BANNER = (
    "using world size: 16, data-parallel size: 2, context-parallel size: 1, "
    "hierarchical context-parallel sizes: Nonetensor-model-parallel size: 4, "
    "encoder-tensor-model-parallel size: 0, pipeline-model-parallel size: 2, "
    "encoder-pipeline-model-parallel size: 0\n"
    "  encoder_seq_length .............................. 512\n"
    "  ffn_hidden_size ................................. 16384\n"
    "  hidden_size ..................................... 4096\n"
    "  num_experts ..................................... None\n"
    "  seq_length ...................................... 2048\n"
    "  retriever_seq_length ............................ 256\n"
)
MEGATRON_END = "[after training is done] datetime: 2026-05-12 23:10:02 \n"

_TITAN = "[rank0]:[titan] 2026-05-12 22:37:20,852 - root - INFO - "
TITAN_BANNER = "".join(
    f"{_TITAN}{message}\n"
    for message in (
        "Building device mesh with parallelism: pp=1, dp_replicate=2, dp_shard=4, cp=1, tp=2, ep=4",
        "CUDA capacity: NVIDIA H100 80GB HBM3 with 79.19GiB memory",
        "\x1b[34mModel llama3 8B \x1b[31msize: 8,030,261,248 total parameters\x1b[39m",
        "Trainer is initialized with local batch size 2, global batch size 16, "
        "gradient accumulation steps 1, sequence length 8192, total steps 1000 (warmup 200)",
        "Training starts at step 1",
    )
)
TITAN_END = f"{_TITAN}Training completed\n"


def megatron_line(step, time_ms, last=1000, loss="3.210750E+00", norm="1.625", skipped=0, nans=0):
    return (
        f" [2026-05-12 22:37:20] iteration {step:8}/{last:8} | consumed samples: {step * 64:12} | "
        f"elapsed time per iteration (ms): {time_ms:.1f} | "
        f"throughput per GPU (TFLOP/s/GPU): {400_000 / time_ms:.1f} | "
        "learning rate: 2.500000E-04 | global batch size:    64 | "
        + (f"lm loss: {loss} | " if loss else "")
        + f"loss scale: 1.0 | grad norm: {norm} | number of skipped iterations: {skipped:3} | "
        f"number of nan iterations: {nans:3} |\n"
    )


def megatron_steps(times, first=1, **fields):
    return "".join(megatron_line(step, time, **fields) for step, time in enumerate(times, first))


def titan_line(step, tps, loss=" 6.54320", norm=" 0.3125", memory=19.25, colour=False):
    fields = (
        ("31", f"step: {step:2}"),
        ("32", f"loss: {loss}"),
        ("38;2;180;60;0", f"grad_norm: {norm}"),
        ("38;2;54;234;195", f"memory: {memory:5.2f}GiB(24.31%)"),
        ("34", f"tps: {tps:,}"),
        ("36", f"tflops: {tps / 20:,.2f}"),
        ("35", f"mfu: {tps / 200:.2f}%"),
    )
    if colour:
        return _TITAN + "  ".join(f"\x1b[{code}m{text}" for code, text in fields) + "\x1b[39m\n"
    return _TITAN + "  ".join(text for _, text in fields) + "\n"


def titan_steps(rates, first=1, **fields):
    return "".join(titan_line(step, tps, **fields) for step, tps in enumerate(rates, first))


def horovod_log(rates, gpus=8, model="resnet50", finished=True):
    """Return one try. Without a model, it is the BERT script's."""
    header = [f"Model: {model}", "Batch size: 64", f"Number of GPUs: {gpus}"] if model else []
    long, short = ("img", "img") if model else ("sentences", "sen")
    lines = [*header, "Running warmup...", "Running benchmark..."]
    lines += [f"Iter #{n}: {rate:.1f} {long}/sec per GPU" for n, rate in enumerate(rates)]
    if finished:
        mean, interval = statistics.mean(rates), 1.96 * statistics.pstdev(rates)
        lines += [
            f"{short.title()}/sec per GPU: {mean:.1f} +-{interval:.1f}",
            f"Total {short}/sec on {gpus} GPU(s): {gpus * mean:.1f} +-{gpus * interval:.1f}",
        ]
    return "".join(f"{line}\n" for line in lines)
