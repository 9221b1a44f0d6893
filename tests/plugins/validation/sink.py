"""Writes logs as the InspectionSink prints them, from values at full precision."""

RULE = "=" * 73 + "\n"
OK = f"{RULE}[INFO] OK - HeterogeneousML on CMSSW stream: 0\n{RULE}"
_LINE = "+-------+---------+\n"


def banner(number):
    return f"\n{f' EVENT: {number} ':-^73}\n\n"


def _cells(values, digits=2):
    return "".join(f" {value:7.{digits}f} |" for value in values) + "\n"


def _table(name, label, rows, size, gap=""):
    size = len(rows) if size is None else size
    body = "".join(f"| {index:5d} |{_cells(row)}" for index, row in enumerate(rows))
    dots = "|   ... |     ... |\n" if len(rows) < 5 else ""
    head = f"[DEBUG] {name}Collection[{size}] ({label}):\n{_LINE}| index | values |\n{_LINE}"
    return f"{head}{gap}{body}{dots}{_LINE}\n"


def particles(rows, size=None, backend="SerialSync"):
    return _table("Particle", backend, rows, size)


def simple_net(values, size=None, label="SerialSync"):
    return _table("SimpleNet", label, [[value] for value in values], size, gap="\n")


def fp16(values, size=None):
    return simple_net(values, size, "runtimeFP16")


def masked_net(values, size=None):
    return _table("MaskedNet", "SerialSync", [[value] for value in values], size, gap="\n")


def multi_head(rows, size=None):
    return _table("MultiHeadNet", "SerialSync", rows, size)


def image():
    """Each pixel is its channel, row and column as three decimals."""
    text = "[DEBUG] ImageCollection[4x3x9x9] (SerialSync):\n"
    for channel, name in enumerate(("RED", "GREEN", "BLUE")):
        text += f"{_LINE}|{name:^71}|\n{_LINE}"
        for row in range(9):
            text += "|" + _cells([channel / 10 + row / 100 + at / 1000 for at in range(9)], 3)
    return f"{text}{_LINE}\n"


def logits(values):
    return f"[DEBUG] LogitsCollection[4x10]:\n{_LINE}|{_cells(values)}{_LINE}\n"


def abort(expression):
    return (
        "cmsRun: plugins/InspectionSink.cc:129: virtual void torchtest::InspectionSink::analyze(): "
        f"Assertion `{expression}' failed.\n\nA fatal system signal has occurred: abort signal\n"
    )


def log(*events, end=OK):
    return RULE + "".join(banner(number) + text for number, text in enumerate(events, 1)) + end


def healthy_event():
    return (
        particles([(0.25, 0.5, 0.5), (0.1, 0.9, 0.2)])
        + simple_net([0.4, 0.6]) * 2
        + fp16([0.4, 0.6])
        + masked_net([0.75, 0.3])
        + multi_head([(4.5, 0.2, 0.3, 0.5), (4.1, 0.1, 0.1, 0.8)])
        + image()
        + logits([0.1] * 10) * 2
    )
