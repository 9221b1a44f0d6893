import codecs

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stepwatch.sdk import shorten, storable, strip_ansi, strip_launcher_prefix
from stepwatch.sdk.text import decode, detect_encoding, looks_like_text

TEXT = "time 38 µs\nsecond line\n"


def decoded(data, size=1):
    chunks = [data[at : at + size] for at in range(0, len(data), size)]
    return "".join(decode(chunks, detect_encoding(data)))


@pytest.mark.parametrize(
    "data",
    [
        TEXT.encode(),
        TEXT.encode("utf-8-sig"),
        TEXT.encode("cp1252"),
        TEXT.encode("utf-16-le"),
        TEXT.encode("utf-16-be"),
        codecs.BOM_UTF16_LE + TEXT.encode("utf-16-le"),
        codecs.BOM_UTF16_BE + TEXT.encode("utf-16-be"),
        codecs.BOM_UTF32_LE + TEXT.encode("utf-32-le"),
        codecs.BOM_UTF32_BE + TEXT.encode("utf-32-be"),
    ],
)
@pytest.mark.parametrize("size", [1, 3, 1000])
def test_every_encoding_gives_the_same_text(data, size):
    assert looks_like_text(data)
    assert decoded(data, size) == TEXT


def test_a_file_may_mix_utf8_and_windows_1252():
    assert decoded("µ ".encode() + "€ µ".encode("cp1252")) == "µ € µ"


def test_marks_and_nuls_inside_joined_files_are_dropped():
    assert decoded("a\n".encode("utf-8-sig") + b"\x00" * 99 + "b\n".encode("utf-8-sig")) == "a\nb\n"


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", "\r\r\n"])
@pytest.mark.parametrize("size", [1, 2, 3, 4])
def test_a_line_end_across_chunks_is_one_line_end(end, size):
    assert decoded(f"ab{end}c{end}{end}d{end}".encode(), size) == "ab\nc\n\nd\n"


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.text("a\r\nµ", max_size=20), st.integers(1, 5))
def test_chunk_size_never_changes_the_text(text, size):
    assert decoded(text.encode(), size) == decoded(text.encode(), 1000)


@pytest.mark.parametrize(
    ("data", "is_text"),
    [
        (b"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR\x00\x00\x01\x00", False),
        (bytes(range(256)), False),
        (b"\x00" * 500, False),
        (b"step 1\n" + b"\x00" * 500 + b"step 2\n", True),
        (b"\x1b[31mred\x1b[0m\tbell\x07\x08\x0c\n", True),
    ],
)
def test_text_is_told_from_binary(data, is_text):
    assert looks_like_text(data) is is_text


@pytest.mark.parametrize(
    "code",
    [
        "\x1b[m",
        "\x1b[31m",
        "\x1b[38;2;180;60;0m",
        "\x1b[2K",
        "\x1b[?25l",
        "\x1b(B",
        "\x1b]0;title\x07",
        "\x1b]8;;link\x1b\\",
    ],
)
def test_terminal_codes_are_removed(code):
    assert strip_ansi(f"a{code}b [31m") == "ab [31m"


@pytest.mark.parametrize(
    "prefix",
    [
        "[1,0]<stdout>:",
        "[1,12]<stderr>:",
        "[0]<stdout>:",
        "Fri Dec 25 02:50:01 2026[0]<stdout>:",
        "Fri Dec  4 02:50:01 2026[0]<stdout>:",
        "[0] ",
        "0: ",
        " 12: ",
        "[rank0]:",
        "[default7]:",
        "node-07: ",
        "10.0.0.2: ",
        *("gpu01: ", "node1: ", "worker-0: ", "ip-10-0-0-1: ", "nid001234: ", "zeus2: "),
        *("p4d-24xlarge-1: ", "llama-worker-3: ", "dgx2.cluster.local: "),
        "2026-03-02T10:15:04.1234567Z ",
        "2026-03-02T10:15:04+01:00 ",
        "2026-03-02T10:15:04.1234567Z node-07:  3: [rank3]:",
    ],
)
def test_launcher_prefix_is_removed(prefix):
    assert strip_launcher_prefix(f"{prefix}Model: resnet50") == "Model: resnet50"
    assert strip_launcher_prefix(f"{prefix}      8     2") == "      8     2"


@pytest.mark.parametrize(
    "line",
    ["loss: 2.5", "Model: resnet50", "node-01:1375:1375 [0] NCCL INFO x", "[Rank 0] memory", ""],
)
def test_a_line_without_a_prefix_is_kept(line):
    assert strip_launcher_prefix(line) == line


@pytest.mark.parametrize(
    "label",
    [
        *("p99", "p99.9", "p05", "top1", "top-5", "fp16", "int8", "f1", "gpu0", "99th", "e2e"),
        *("resnet50", "llama-3.1-8b", "gpt2", "layer3", "layer03", "layers.3.mlp", "epoch10"),
    ],
)
@pytest.mark.parametrize("prefix", ["", "node-07: ", "zeus2: ", " 3: "])
@pytest.mark.parametrize("rest", ["12.5", "mean 12 ms, max 14 ms"])
def test_a_label_is_no_host(prefix, label, rest):
    assert strip_launcher_prefix(f"{prefix}{label}: {rest}") == f"{label}: {rest}"


def test_before_a_single_value_only_a_sure_host_goes():
    assert strip_launcher_prefix("wav2vec2: 12.5 ms") == "wav2vec2: 12.5 ms"
    assert strip_launcher_prefix("c0801: 12.5 ms") == "12.5 ms"


def test_storable_text_has_no_nul_or_lone_surrogate():
    assert storable("a\x00µ\ud800") == "a\ufffdµ?"


def test_shortened_text_fits_its_limit():
    assert (shorten("abcd", 4), shorten("abcde", 4)) == ("abcd", "abc…")
    assert [shorten("abcde", limit, keep_end=True) for limit in (5, 4, 1)] == ["abcde", "…cde", "…"]
