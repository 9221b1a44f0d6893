import random

from tests.support.pages import visit
from tests.support.studies import duration, rate, sweep


def test_empty_pages_say_what_to_send(api):
    api.results({"loss": 1})
    assert "--param gpus=8" in visit(api, "scaling").one(class_="empty").text
    assert "--hardware h100" in visit(api, "hardware").one(class_="empty").text


def test_scaling_picks_a_study_and_keeps_gaps_colours_and_hatches(api):
    api.results([rate(1, "loss", "", gpus=n) for n in (1, 2, 4)])
    api.results(sweep({1: 10, 2: 18, 4: 30}, method="a", model="x"))
    api.results(sweep({1: 10, 4: 36}, method="b", model="x", stddev=2))
    api.results(sweep({1: 5, 2: 9}, method="b", model="y") + sweep({8: 1}, model="z"))
    page = visit(api, "scaling")
    (a, b, ideal), (b_again, _) = (figure["data"] for figure in page.figures)
    assert (b["y"], b["error_y"]["array"]) == ([10, None, 36], [2, None, 2])
    assert ideal["y"] == [10, 10, None, 20, 20, None, 40, 40, None]
    assert [each["text"] for each in page.figures[0]["layout"]["annotations"]] == ["1.8×", "3.6×"]
    [filtered] = visit(api, "scaling", param="model=y", by="method").figures
    assert a["marker"] != b["marker"] == b_again["marker"] == filtered["data"][0]["marker"]
    assert "model=z" in page.one(id="alone").text
    lines = visit(api, "scaling", style="lines", show="efficiency").figures[0]["data"]
    assert (lines[1]["x"], lines[1]["y"]) == ([1, 2, 4], [1, None, 0.9])
    assert len(api.http.get(page.link("CSV")).text.splitlines()) == 9


def test_scaling_names_each_suite_and_explains_bad_input(api):
    for suite in ("one", "two"):
        api.results(sweep({1: 10, 2: 18}), suite=suite)
    places = [card.one(class_="subtitle").text for card in visit(api, "scaling").all("section")]
    assert [place.split(" · ")[0] for place in places] == ["suite one", "suite two"]
    assert "baseline 'fast'" in visit(api, "scaling", 422, baseline="fast").text
    assert "Set x to one of: gpus" in visit(api, "scaling", 422, x="\0").text
    assert "no run 'nope'" in visit(api, "scaling", 404, run="nope").text
    assert "No points match" in visit(api, "scaling", suite="absent").text


def test_a_label_clears_an_ideal_line_just_above_its_bar(api):
    api.results(sweep({1: 10, 2: 19, 4: 20}))
    [figure] = visit(api, "scaling").figures
    assert [each["y"] for each in figure["layout"]["annotations"]] == [20, 20]


def test_method_is_the_colour_unless_another_gives_fewer_charts(api):
    def send(*networks):
        for network in networks:
            for method in ("a", "b"):
                api.results(sweep({1: 10, 2: 18}, interconnect=network, method=method))
        return [each["name"] for each in visit(api, "scaling").figures[0]["data"][:-1]]

    assert send("x", "y") == ["a", "b"]
    assert send("z") == ["x", "y", "z"]


def test_one_hardware_class_is_compared_across_a_param(api):
    api.results([rate(10, network="slow"), rate(15, network="fast")])
    page = visit(api, "hardware")
    assert page.one("h1").text == "Ratios across network"
    assert page.one(id="summary").rows == [
        ["fast", "throughput", "1.50× (better)", "", "1 of 1 row"]
    ]
    assert "so the reference is slow" in visit(api, "hardware", reference="gone").text
    assert "Nothing to compare under" in visit(api, "hardware", param="network=slow").text
    assert "cannot be compared across" in visit(api, "hardware", 422, across="absent").text


def test_hardware_page_lays_out_partial_coverage(api):
    api.results([duration(10), rate(4)], hardware="a")
    api.results([duration(5), rate(1, gpus=2)], hardware="b")
    api.results([rate(2)], hardware="c")
    page = visit(api, "hardware")
    assert [row[2:] for row in page.one(id="rows").rows] == [
        ["5 ms n = 1 · just now", "2.00× (better)", "not measured", "–"],
        ["not measured", "–", "2 samples/s n = 1 · just now", "0.500× (worse)"],
    ]
    assert [row[1:] for row in page.one(id="unmatched").rows] == [["b", "the reference lacks it"]]


def test_choices_do_not_reach_across_places(api):
    for hardware, gpus, benchmark in (("a", 1, "all_reduce"), ("b", 2, "alltoall")):
        collective = duration(1, metric="time") | {"benchmark": benchmark}
        api.results([rate(1, gpus=gpus), collective], hardware=hardware)
    api.results(sweep({1: 10, 2: 8}, duration), hardware="a")
    [figure] = visit(api, "scaling").figures
    assert figure["layout"]["yaxis"]["title"]["text"] == "step_time (ms)"
    assert (
        visit(api, "hardware")
        .one(class_="callout")
        .text.endswith("thing. Ignore gpus to match 1 more row.")
    )


def test_odd_values_and_questions_never_crash(api):
    pick = random.Random(0).choice
    numbers = (0, -3, 1, 2, 8, 0.5, 1e-300, 1e300, 5e-324)
    names = ("gpus", "nodes", "hardware", "global_batch_size")
    for hardware in "ab":
        sent = [
            pick((rate, duration))(
                pick((*numbers, 1.7e308, -1.7e308)),
                stddev=pick((None, 0, 1e308)),
                **{name: pick((*numbers, True, "x")) for name in ("gpus", pick(names))},
            )
            for _ in range(60)
        ]
        api.results([*sent, rate(1.7e308, gpus=1), rate(5e-324, gpus=2)], hardware=hardware)
    words = ("", "\0", "metric", "suite", "param.hardware", *names)
    for _ in range(12):
        query = {name: pick(words) for name in ("by", "ignore", "keep", "across", "reference")}
        query |= {"x": pick(names), "metric": "*", "show": pick(("", "speedup", "efficiency"))}
        for base, path in (("/p/test", "scaling"), ("/p/test", "hardware"), (api.prefix, "ratios")):
            assert api.http.get(f"{base}/{path}", params=query).status_code in (200, 422)
