"""Signing in, acting with the cookie and signing out, under a path prefix."""

from playwright.sync_api import expect

from tests.support.browser import Watched
from tests.support.server import Server, run_cli


def test_a_browser_signs_in_uploads_and_signs_out(browser, tmp_path):
    db = tmp_path / "x.db"
    flags = ("--public-url", "http://127.0.0.1/sw")
    with (
        Server(db, *flags, STEPWATCH_PARSE_WORKERS=0) as server,
        Watched(browser, server.url) as seen,
    ):
        token = run_cli("token", "create", "ada", "--scope", "write", "--db", db).stdout.strip()
        page = seen.page
        seen.allow_status(401)
        page.goto(f"{server.url}/sw/p/test/upload")
        page.get_by_label("Token").fill("wrong")
        page.get_by_role("button", name="Sign in").click()
        expect(page.get_by_role("alert")).to_contain_text("unknown or revoked")
        page.get_by_label("Token").fill(token)
        page.get_by_role("button", name="Sign in").click()
        expect(page).to_have_url(f"{server.url}/sw/p/test/upload")
        assert page.evaluate("() => document.cookie") == ""
        post = """async (url) => (await fetch(url, {method: "POST",
            body: '{"measurements": [{"metric": "loss", "value": 1}]}'})).status"""
        assert page.evaluate(post, "/sw/api/v1/projects/test/results") == 201
        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_label("Token")).to_be_visible()
        assert page.evaluate(post, "/sw/api/v1/projects/test/results") == 401
