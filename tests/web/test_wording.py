import pytest

from stepwatch.web import wording


@pytest.mark.parametrize(
    ("amount", "text"),
    [
        (1.2594, "1.26× (better)"),
        (0.4731, "0.473× (worse)"),
        (1, "1.00× (on par)"),
        (0.99, "0.990× (on par)"),
        (99.97, "100× (better)"),
        (1234.5, "1,234× (better)"),
    ],
)
def test_ratio_has_three_digits_and_a_word(amount, text):
    assert wording.judged_ratio(amount).striptags() == text


@pytest.mark.parametrize(
    ("name", "value", "text"),
    [
        ("max_bytes", 8589934592, "8 GiB"),
        ("bytes", "1536", "1,536 B"),
        ("size_bytes", 3 * 2**19, "1,536 KiB"),
        ("size_bytes", 2**20 + 1, "1,048,577 B"),
        ("size_bytes", 0, "0"),
        ("size_bytes", "auto", "auto"),
        ("megabytes", 1024, "1024"),
    ],
)
def test_byte_params_are_readable_and_exact(name, value, text):
    assert wording.params({name: value}) == f"{name}={text}"


def test_long_names_wrap_at_their_joints_and_stay_text():
    assert wording.breakable("a_b <i> tests/test_kernels.py::flash[<b>1.5]") == (
        "a_b &lt;i&gt; tests/<wbr>test_<wbr>kernels.<wbr>py::<wbr>flash<wbr>[&lt;b&gt;1.5]"
    )


def test_backticks_become_code_and_the_rest_stays_text():
    assert wording.with_code("<i> `<b>` `") == "&lt;i&gt; <code>&lt;b&gt;</code> `"
