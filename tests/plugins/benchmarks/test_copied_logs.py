"""A GPU log that went through Windows or a browser reads as the original does."""

import pytest

from tests.support.nccl_logs import nccl_log
from tests.support.parsing import read, report_of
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
