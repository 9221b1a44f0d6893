"""nccl-tests logs in the real layout, from a model of one node with 8 GPUs."""

GPUS = 8
SIZES = tuple(8 * 4**power for power in range(16))
BUS_IDS = ("18", "2a", "3a", "5d", "9a", "ab", "ba", "db")
BUS_FACTOR = 2 * (GPUS - 1) / GPUS


def _time_text(time_us):
    return f"{time_us:.{0 if time_us >= 100_000 else 1 if time_us >= 10_000 else 2}f}"


def nccl_log(speed=1.0, accelerator="NVIDIA H100 80GB HBM3", nccl="2.28.7", sizes=SIZES):
    """Return an all-reduce log with bandwidths times `speed`, and times divided by it.

    `speed` is a number, or a function of the message size.
    """
    major, minor, patch = map(int, nccl.split("."))
    code = major * 10000 + minor * 100 + patch
    sizes = list(sizes)
    factor = sizes[1] // sizes[0] if len(sizes) > 1 else 2
    lines = [
        f"# nccl-tests version 2.17.6 nccl-headers={code} nccl-library={code}",
        "# Collective test starting: all_reduce_perf",
        f"# nThread 1 nGpus {GPUS} minBytes {sizes[0]} maxBytes {sizes[-1]} step: {factor}(factor) "
        "warmup iters: 5 iters: 20 agg iters: 1 validation: 1 graph: 0",
        "#",
        "# Using devices",
        *(
            f"#  Rank {rank:2} Group  0 Pid  41872 on    node-01 device {rank:2} "
            f"[0000:{bus}:00] {accelerator}"
            for rank, bus in enumerate(BUS_IDS)
        ),
        "#",
        f"#{'out-of-place':>74}{'in-place':>31}",
        "#       size         count      type   redop    root"
        + "     time   algbw   busbw  #wrong" * 2,
        f"#        (B)    (elements){'':26}" + "     (us)  (GB/s)  (GB/s)        " * 2,
    ]
    bandwidths = []
    for size in sizes:
        row = f"{size:12}  {size // 4:12}  {'float':>8}  {'sum':>6}  {-1:6}"
        for latency_us, limit in ((32.4, 273.1), (31.9, 273.6)):
            time_us = (latency_us + size / limit / 1000) / (
                speed(size) if callable(speed) else speed
            )
            algbw = size / time_us / 1000
            bandwidths.append(algbw * BUS_FACTOR)
            row += f"  {_time_text(time_us):>7}  {algbw:6.2f}  {bandwidths[-1]:6.2f}  {0:6}"
        lines.append(row)
    lines += [
        "# Out of bounds values : 0 OK",
        f"# Avg bus bandwidth    : {sum(bandwidths) / len(bandwidths):g}",
        "#",
        "# Collective test concluded: all_reduce_perf",
    ]
    return "".join(f"{line.rstrip()}\n" for line in lines)
