from stepwatch.sdk import list_some


def test_names_past_the_first_few_are_counted():
    assert list_some([], 2) == ""
    assert list_some(["a", "b"], 2) == "a, b"
    assert list_some(["a", "b", "c"], 2) == "a, b and 1 more"
    assert list_some(["a", "b"], 2, total=1502) == "a, b and 1,500 more"
