"""Errors from middleware, which the application's own error handlers never see."""

from collections.abc import Mapping

from fastapi import Request, Response

from stepwatch.api.problems import RETRY_AFTER_S, problem_response
from stepwatch.web.errors import error_page, is_page
from stepwatch.web.headers import SECURITY_HEADERS


def refusal(
    request: Request, status: int, detail: str, headers: Mapping[str, str] | None = None
) -> Response:
    """Answer with a page or with a problem document, as the request calls for."""
    retry = {"Retry-After": str(RETRY_AFTER_S)} if status == 503 else {}
    headers = {**SECURITY_HEADERS, **retry, **(headers or {})}
    if is_page(request):
        return error_page(request, status, detail, headers)
    return problem_response(status, detail, headers)
