"""Names that hold markup, and views that are very large."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import draw_charts
from tests.support.pages import night_time, steady
from tests.support.server import Server

MARKUP = "\"'></script><img src=x class=live><a href=/live>&lt;"

PLUGIN = f"""
from stepwatch.sdk import *
from tests.support.viewed import plugin_with

MARKUP = {MARKUP!r}

def view(report, selection):
    def layer(i):
        names = [f"{{i}}.{{j}}" for j in range(250)]
        leaves = [Node(f"m{{name}}", MARKUP, select={{"module": name}}) for name in names]
        return Node(f"layer{{i}}", children=leaves)

    cell = Cell(MARKUP, {{MARKUP: MARKUP}}, MARKUP)
    trace = {{"type": "bar", "x": [MARKUP], "y": [1], "name": MARKUP, "showlegend": True}}
    return [
        Tree([layer(i) for i in range(20)], MARKUP),
        Text(f"Selected: {{selection.get('module')}}"),
        Code("".join(f"line {{n}}\\n" for n in range(1, 100_001))),
        Section(MARKUP, [
            Text(MARKUP), Facts({{MARKUP: MARKUP}}), Table([MARKUP], [[cell]], MARKUP),
            Code(MARKUP, MARKUP), Selector(MARKUP, MARKUP, {{MARKUP: MARKUP}}, MARKUP),
            Download(MARKUP, MARKUP, bytes),
            Figure([trace], {{"title": {{"text": MARKUP}}}}, MARKUP),
        ]),
    ]

plugin = plugin_with(view)
"""


@pytest.fixture(scope="module")
def viewing_server(browser, tmp_path_factory, pytestconfig):
    folder = tmp_path_factory.mktemp("viewed")
    (folder / "viewed.py").write_text(PLUGIN)
    (folder / "viewed-1.dist-info").mkdir()
    (folder / "viewed-1.dist-info/METADATA").write_text("Name: viewed\nVersion: 1\n")
    entry = "[stepwatch.plugins]\nviewed = viewed:plugin\n"
    (folder / "viewed-1.dist-info/entry_points.txt").write_text(entry)
    path = f"{folder}:{pytestconfig.rootpath}"
    with Server(folder / "x.db", PYTHONPATH=path, STEPWATCH_PARSE_WORKERS=0) as server:
        server.api.upload({"viewed.txt": "words"}, run="r")
        yield server


def assert_no_live_markup(page):
    assert page.locator(".live, a[href='/live'], svg a:not(.modebar-btn)").count() == 0


def test_big_tree_and_code_come_a_part_at_a_time(page, watched, viewing_server):
    watched.allow_origin(viewing_server.url)
    page.goto(f"{viewing_server.url}/p/test/runs/r")
    assert page.locator("*").count() < 1500
    page.get_by_text("layer7", exact=True).click()
    page.get_by_role("button", name="Show more (150 left)").click()
    page.get_by_role("link", name="m7.120").click()
    expect(page.get_by_text("Selected: 7.120")).to_be_visible()
    expect(page.get_by_role("link", name="m7.120")).to_be_in_viewport()
    page.get_by_label("Search the tree").fill("m19.249")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="m19.249").click()
    expect(page.get_by_text("Selected: 19.249")).to_be_visible()
    page.get_by_role("link", name="Last").click()
    expect(page.locator(".code span[data-line='100000']")).to_have_text("line 100000")
    page.reload()
    expect(page.get_by_text("Selected: 19.249")).to_be_visible()


def test_markup_in_every_block_stays_text(page, watched, viewing_server):
    watched.allow_origin(viewing_server.url)
    page.goto(f"{viewing_server.url}/p/test/runs/r")
    page.get_by_text("layer0", exact=True).click()
    expect(page.locator(".tree .note").first).to_have_text(MARKUP)
    draw_charts(page)
    for drawn in (".gtitle", ".legendtext", ".xtick text"):
        expect(page.locator(drawn)).to_have_text(MARKUP)
    assert_no_live_markup(page)


def test_markup_in_every_name_stays_text_and_fits_a_phone(page, site):
    names = dict.fromkeys(("benchmark", "metric", "unit"), MARKUP)
    facts = dict.fromkeys(("suite", "hardware", "commit", "branch"), MARKUP)
    site.call(
        "PATCH", "", json={"main_branch": MARKUP, "repository_url": f"https://x.test/{MARKUP}"}
    )
    for night, value in enumerate(steady(100, 16) + steady(120, 5)):
        site.results(
            [{**names, "value": value, "better": "lower", "params": {MARKUP: MARKUP}}],
            checks=[{"name": MARKUP, "status": "fail" if night > 15 else "pass", "detail": MARKUP}],
            key=f"n{night}",
            time=night_time(night),
            labels={MARKUP: MARKUP},
            environment={MARKUP: f"{MARKUP}{night > 15}"},
            **facts,
        )
    site.upload({f"{MARKUP}.bin": b"\0\1"}, 422, run="n20")
    site.call("PATCH", "/runs/n3", json={"excluded": True, "reason": MARKUP})
    series = f"/series/{site.items('/series')[0]['id']}"
    page.set_viewport_size({"width": 375, "height": 800})
    paths = ("", "/trends", "/runs", "/runs/n3", "/runs/n20", "/settings", f"{series}?x=commit")
    for path in (*paths, f"/runs?q={MARKUP.replace('&', '%26')}", series):
        page.goto(site.home + path)
        draw_charts(page)
        assert MARKUP in page.locator("main").text_content(), path
        assert_no_live_markup(page)
        assert page.evaluate("() => document.documentElement.scrollWidth") <= 375, path
    expect(page.locator(".ytitle")).to_have_text(MARKUP)
    page.locator(".scatterlayer .point").nth(17).hover(force=True)
    expect(page.locator(".hovertext")).to_contain_text(MARKUP)
    assert_no_live_markup(page)
