"""Errors as pages."""

from collections.abc import Mapping
from http import HTTPStatus
from inspect import isawaitable
from typing import Any

from fastapi import FastAPI, Request, Response
from starlette.exceptions import HTTPException

from stepwatch.api.problems import describe_error
from stepwatch.web.rendering import render, root_of

_FOR_PROGRAMS = ("/api/", "/static/", "/healthz", "/metrics", "/openapi.json")
_NO_SUCH_PAGE = "There is no page at this address. Check it, or start from the list of projects."


def is_page(request: Request) -> bool:
    """Tell whether a request is for a page, so that its error should be one too."""
    path = request.scope["path"].removeprefix(root_of(request))
    if path.startswith(_FOR_PROGRAMS):
        return False
    is_ours = path == "/" or path.startswith("/p/")
    return is_ours or "text/html" in request.headers.get("accept", "")


def error_page(
    request: Request, status: int, detail: str, headers: Mapping[str, str] | None = None
) -> Response:
    """Answer with a page that gives the error and a way on."""
    context = {"title": HTTPStatus(status).phrase, "status": status, "detail": detail}
    response = render(request, "error.html", context, status=status)
    response.headers.update(headers or {})
    return response


def answer_pages_in_html(app: FastAPI) -> None:
    """Wrap the app's error handlers, which go on answering for the API."""
    for kind, handler in list(app.exception_handlers.items()):
        app.add_exception_handler(kind, _html_or(handler))


def _html_or(handler: Any) -> Any:
    async def answer(request: Request, error: Exception) -> Any:
        if request.scope["type"] != "http" or not is_page(request):
            response = handler(request, error)
            return await response if isawaitable(response) else response
        status, detail = describe_error(error)
        if isinstance(error, HTTPException) and status == 404:
            detail = _NO_SUCH_PAGE
        return error_page(request, status, detail, getattr(error, "headers", None))

    return answer
