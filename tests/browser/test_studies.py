import json
from pathlib import Path

from playwright.sync_api import expect

from tests.support.browser import draw_charts
from tests.support.studies import MARKUP, duration, sweep

LINK = '<a href="/x">b</a>'


def test_hardware_ratio_journey(page, site):
    for hardware, backend, value, unit in (("h100", "nccl", 1, "s"), ("mi300x", "rccl", 800, "ms")):
        sent = [duration(value, unit, model=MARKUP), duration(value * 2, unit, backend=backend)]
        site.results(sent, key=hardware, hardware=hardware, environment={"torch": backend + MARKUP})
    page.goto(site.home)
    page.get_by_role("link", name="Hardware", exact=True).click()
    summary = page.locator("#summary")
    expect(summary).to_contain_text("1.25× (better)")
    expect(summary).to_contain_text("1 of 3 rows")
    expect(page.locator("#rows")).to_contain_text(MARKUP)
    expect(page.locator("#software")).to_contain_text(f"rccl{MARKUP}")
    expect(page.locator("#unmatched")).to_contain_text("backend=rccl")
    expect(page.locator("main img")).to_have_count(0)
    page.get_by_role("link", name="Ignore backend").click()
    expect(summary).to_contain_text("2 of 2 rows")
    # The text is there before the script that sends a changed list.
    page.wait_for_load_state()
    page.get_by_role("combobox", name="Reference").select_option("mi300x")
    expect(summary).to_contain_text("0.800× (worse)")
    expect(summary).to_contain_text("2 of 2 rows")
    page.get_by_role("link", name="1,000 ms").click()
    expect(page).to_have_url(f"{site.home}/runs/h100")


def test_scaling_page_and_written_report(page, watched, site, server, tmp_path):
    for method, values in ((LINK, {2: 100, 4: 190, 8: 340}), ("plain", {2: 100, 8: 300})):
        site.results(sweep(values, method=method, model=MARKUP))
    page.goto(f"{site.home}/scaling")
    [chart] = draw_charts(page)
    expect(page.locator(".card h2")).to_have_text(f"model={MARKUP}")
    expect(chart.locator(".legendtext")).to_have_text([LINK, "plain", "Ideal"])
    expect(chart.locator(".annotation-text")).to_have_text(["1.9×", "3.4×"])
    expect(page.locator("main img, .legend a")).to_have_count(0)
    page.get_by_role("link", name="Lines").click()
    page.get_by_label("Baseline").fill("50")
    page.get_by_role("button", name="Apply").click()
    expect(page.locator(".annotation-text")).to_have_text(["2.0×", "3.8×", "6.8×"])
    expect(page.locator(".scatterlayer .trace")).to_have_count(3)

    done = server.cli("report", "--project", site.project, "--out", tmp_path, "--html", "--json")
    assert done.returncode == 0, done.stderr
    watched.allow_origin(tmp_path.as_uri())
    page.goto(Path(json.loads(done.stdout)["path"]).as_uri())
    expect(page.locator("h3").first).to_have_text(f"throughput over gpus: model={MARKUP}")
    expect(page.locator("table").first).to_contain_text("3.400×")
    assert page.locator("img").evaluate("image => image.naturalWidth") > 1000
