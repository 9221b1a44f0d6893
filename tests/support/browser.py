"""A browser page that is watched for faults."""

from playwright.sync_api import expect

TIMEOUT_MS = 60_000

_REPORT_VIOLATIONS = """document.addEventListener("securitypolicyviolation",
    (event) => console.error(`${event.violatedDirective} blocked ${event.blockedURI}`))"""


class Watched:
    """Leaving `with` fails on console errors, policy violations and requests to other origins."""

    def __init__(self, browser, origin, **options):
        self.faults = []
        self._origins = [f"{origin}/", "data:", "blob:"]
        self._statuses = []
        self.context = browser.new_context(**{"viewport": {"width": 1280, "height": 900}} | options)
        self.context.set_default_timeout(TIMEOUT_MS)
        self.context.add_init_script(_REPORT_VIOLATIONS)
        self.context.route(self._is_outside, self._refuse)
        self.context.on("console", self._on_console)
        self.context.on("weberror", lambda error: self.faults.append(str(error.error)))
        self.page = self.context.new_page()

    def allow_status(self, status):
        self._statuses.append(f"responded with a status of {status}")

    def allow_origin(self, origin):
        self._origins.append(f"{origin}/")

    def _is_outside(self, url):
        return not url.startswith(tuple(self._origins))

    def _refuse(self, route):
        self.faults.append(f"outside request: {route.request.url}")
        route.abort()

    def _on_console(self, message):
        if message.type == "error" and not any(each in message.text for each in self._statuses):
            self.faults.append(f"{message.text} ({message.location['url']})")

    def __enter__(self):
        return self

    def __exit__(self, *_error):
        self.context.close()
        assert self.faults == []


def draw_charts(page):
    """Bring every chart that is not folded away into view, and wait until it is drawn."""
    charts = page.locator("[data-chart]:visible").all()
    for chart in charts:
        chart.scroll_into_view_if_needed()
        expect(chart).to_have_attribute("data-chart", "drawn")
    page.evaluate("() => scrollTo(0, 0)")
    return charts
