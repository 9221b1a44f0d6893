"""Damaged GPU logs end in a report that can be shown and compared, or in a reason."""

import random

import pytest

from tests.support.nccl_logs import nccl_log
from tests.support.parsing import findings_of, read, report_of, view_of
from tests.support.training_logs import (
    MEGATRON_BANNER,
    TITAN_BANNER,
    horovod_log,
    megatron_steps,
    titan_steps,
)

LOGS = {
    "nccl-tests": nccl_log(),
    "throughput-log": horovod_log(range(200, 210)) * 2,
    "megatron-log": MEGATRON_BANNER + megatron_steps(range(500, 520)),
    "torchtitan-log": TITAN_BANNER + titan_steps(range(990, 1010), colour=True),
}
JUNK = ["0", "0.0", "-1", "nan", "inf", "N/A", "1e999", "1e-999", "9" * 400, "٣", "\x00", "\n", "|"]


def damaged(text, rng):
    kind = rng.randrange(4)
    if kind == 0:
        return text[slice(*sorted(rng.sample(range(len(text)), 2)))]
    if kind == 1:
        lines = text.splitlines(keepends=True)
        return "".join(rng.sample(lines, len(lines)))
    words = text.split(" ")
    numbers = [index for index, word in enumerate(words) if word[:1].isdigit()]
    if kind == 2:
        for index in rng.sample(numbers, len(numbers) // 4):
            words[index] = rng.choice(JUNK)
        return " ".join(words)
    target, junk = words[rng.choice(numbers)], rng.choice(JUNK)
    return " ".join(junk if word[:2] == target[:2] else word for word in words)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("format", LOGS)
def test_damage_never_crashes(format):
    rng = random.Random(format)
    whole = report_of(format, {"a.log": LOGS[format]})
    for attempt in range(80):
        reading = read({"a.log": damaged(LOGS[format], rng)}, format)
        assert reading.reports or reading.unread
        assert all("plugin failed" not in each.reason for each in reading.unread), reading.unread
        for parsed in reading.reports:
            assert attempt % 8 or view_of(format, parsed.report)
            assert findings_of(format, parsed.report, parsed.report) == []
            findings_of(format, whole, parsed.report)
            findings_of(format, parsed.report, whole)


@pytest.mark.parametrize("format", LOGS)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("space", [" ", "\N{NO-BREAK SPACE}"])
def test_windows_or_browser_copy_gives_the_same_report(format, encoding, space):
    copy = LOGS[format].replace("\n", "\r\n").replace(" ", space).encode(encoding)
    reading = read({"a.log": copy})
    assert [parsed.format for parsed in reading.reports] == [format]
    plain, windows = report_of(format, {"a.log": LOGS[format]}), reading.reports[0].report
    assert (windows.measurements, windows.checks) == (plain.measurements, plain.checks)
    assert windows.environment == plain.environment
