"""Serving results with invented figures, laid out as the tools write them."""

import json


def record(rate=10.0, speed=1000.123, labels=None, **changes):
    return {
        "date": "20260101-120000",
        "backend": "vllm",
        "label": None,
        "model_id": "org/model",
        "tokenizer_id": "org/model",
        "num_prompts": 100,
        **(labels or {}),
        "request_rate": rate,
        "burstiness": 1.0,
        "max_concurrency": None,
        "completed": 100,
        "total_input_tokens": 50_000,
        "total_output_tokens": 10_000,
        "request_throughput": speed / 100,
        "request_goodput:": None,
        "output_throughput": speed,
        "generated_texts": ["PRIVATE ANSWER"],
        "mean_ttft_ms": 50.0,
        "std_ttft_ms": 5.0,
        "p99_ttft_ms": speed / 10,
        "p99.9_e2el_ms": 900.0,
        "median_itl_ms": 0.0,
    } | changes


def lines(*records):
    return "".join(json.dumps(each) + "\n" for each in records)


def block(rate=10.0, speed=1000.123, completed=100, namespace=True):
    arguments = (
        "Namespace(backend='vllm', dataset_name='random', max_concurrency=None, model='org/model', "
        "num_prompts=100, metadata=['model=org/model', 'stack=a b'], random_input_len=500, "
        "random_output_len=100, tokenizer_model='other', header=['Authorization=SECRET'])\n"
    )
    return f"""{arguments if namespace else ""}Traffic request rate: {rate}
Burstiness factor: 1.0 (Poisson process)
Maximum request concurrency: None
============ Serving Benchmark Result ============
Successful requests:                     {completed}
Request throughput (req/s):              {speed / 100:<10.2f}
Peak output token throughput (tok/s):    9999.00
Output token throughput (tok/s):         {speed:<10.2f}
---------------Time to First Token----------------
P99.9 TTFT (ms):                         89.77
Median TPOT (ms):                        -0.00
Mean E2E Latency (ms):                   700.50
==================================================
"""
