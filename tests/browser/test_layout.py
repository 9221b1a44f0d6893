from playwright.sync_api import expect

from tests.support.browser import draw_charts
from tests.support.studies import duration, sweep


def send_long_names(site):
    for name in ("first", "second"):
        sent = [duration(1, size=name), duration(2) | {"metric": name * 6, "benchmark": name * 6}]
        site.results(sent, key=name * 12, suite=name * 6, hardware=name * 6)


def test_search_bar_keeps_to_one_row_and_runs_can_be_picked_without_scrolling(page, site):
    send_long_names(site)
    page.set_viewport_size({"width": 1280, "height": 800})
    page.goto(f"{site.home}/trends")
    tops = page.locator(".filter-bar :is(input, select, button):visible").evaluate_all(
        "all => all.map(each => each.getBoundingClientRect().top)"
    )
    assert len(tops) >= 6
    assert max(tops) - min(tops) < 5
    page.goto(f"{site.home}/runs")
    expect(page.locator("tbody tr td:last-child a").first).to_be_in_viewport(ratio=1)


def test_tab_applies_a_list_and_the_focus_moves_on(page, site):
    send_long_names(site)
    other = duration(3) | {"benchmark": "first" * 6}
    site.results([other], suite="first" * 6, hardware="first" * 6)
    page.goto(f"{site.home}/trends")
    # One suite has one hardware class, so that list goes, and the focus stays behind.
    for name, focused in (("Suite", "Suite"), ("Benchmark", "Metric")):
        page.get_by_role("combobox", name=name).focus()
        page.keyboard.press("ArrowDown")
        page.keyboard.press("Tab")
        page.wait_for_url(f"**/trends?*{name.lower()}=first*")
        expect(page.get_by_role("combobox", name=focused)).to_be_focused()


def test_a_long_legend_leaves_the_plot_its_height_on_a_phone(page, site):
    for number in range(7):
        site.results(sweep({1: 10, 2: 18}, method=f"a method with a long name {number}"))
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(f"{site.home}/scaling")
    [chart] = draw_charts(page)
    assert chart.locator(".nsewdrag").bounding_box()["height"] > 270
