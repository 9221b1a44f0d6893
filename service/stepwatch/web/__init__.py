"""The pages."""

from fastapi import FastAPI

from stepwatch.web import assets
from stepwatch.web.errors import answer_pages_in_html
from stepwatch.web.headers import SecurityHeaders


def install(app: FastAPI) -> None:
    """Add static files, security headers and HTML errors. Call it after adding error handlers."""
    app.include_router(assets.router, include_in_schema=False)
    app.add_middleware(SecurityHeaders)
    answer_pages_in_html(app)
