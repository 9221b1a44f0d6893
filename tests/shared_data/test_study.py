"""The published ddl-benchmarks study, from its own table, against the format page's figures."""

import re
from pathlib import Path

import pytest

from tests.support.pages import visit

SHARED = Path(__file__).parents[3] / "shared"
PAGE = (SHARED / "formats" / "table.md").read_text()
GPUS = (4, 8, 16, 32)


def rows_under(heading):
    section = PAGE.split(f"### {heading}\n")[1].split("\n#")[0]
    lines = re.findall(r"^\| (.*) \|$", section, re.MULTILINE)
    return [line.split(" | ") for line in lines[1:]]


BEST = {
    (model, network, gpus): tuple(cell.split())
    for model, network, *cells in rows_under("Speed-up")
    for gpus, cell in zip(GPUS, cells, strict=True)
}
RATIOS = {
    (side, model, method, gpus): ratio
    for model, method, *cells in rows_under("Interconnect ratios")
    for side, cell in zip(("100GbE", "100GbIB"), cells, strict=True)
    for gpus, ratio in zip(GPUS, cell.split(", "), strict=True)
}


@pytest.fixture
def study(api):
    api.upload(SHARED / "samples" / "table" / "ddl-published-markdown" / "input", run="study")
    return api


def test_all_best_speedups(study):
    items = study.items("/scaling", run="study", metric="throughput", x="gpus")
    assert len(items) == 315
    found = {}
    for item in sorted(items, key=lambda item: item["speedup"]):
        of = item["params"]
        assert item["efficiency"] == pytest.approx(item["speedup"] / of["gpus"])
        if of["gpus"] > 1:
            place = (of["model"], of["interconnect"].split()[0], of["gpus"])
            found[place] = (f"{item['speedup']:.3f}", of["method"])
    assert len(BEST) == 36
    assert found == BEST


def test_all_interconnect_ratios(study):
    found = {}
    for side, reference in (("100GbE", "10GbE with TCP/IP"), ("100GbIB", "100GbE with TCP/IP")):
        for item in study.items("/ratios", across="interconnect", reference=reference):
            of = item["params"]
            if item["side"].split()[0] == side and of["gpus"] > 1:
                found[side, of["model"], of["method"], of["gpus"]] = f"{item['ratio']:.3f}"
    assert len(RATIOS) == 168
    assert found == RATIOS


def test_the_page_without_a_query_labels_the_best_bars(study):
    found = {}
    for card in visit(study, "scaling").all("section"):
        network, model = re.search(r"interconnect=(\w+).*model=(.*)", card.one("h2").text).groups()
        [figure] = card.figures
        bars = {x: trace["name"] for trace in figure["data"][:-1] for x in trace["x"]}
        for gpus, label in zip(GPUS, figure["layout"]["annotations"], strict=True):
            found[model, network, gpus] = (label["text"], bars[label["x"]])
    assert found == {key: (f"{float(each):.1f}×", name) for key, (each, name) in BEST.items()}
