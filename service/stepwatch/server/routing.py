"""Which route a request is for, found before the router runs and before any body is read."""

import re
from dataclasses import dataclass, replace
from typing import Any

from fastapi import FastAPI
from fastapi.routing import iter_route_contexts
from starlette.types import ASGIApp, Receive, Scope, Send

SAFE_METHODS = ("GET", "HEAD", "OPTIONS")

PUBLIC = {"x-scope": "public"}
"""A route's `openapi_extra`, if it tells nothing of any project, and is answered unchecked."""
DOOR = {"x-scope": "door"}
"""A route's `openapi_extra`, if it needs no token, but is refused to other sites."""
ALL_PROJECTS = {"x-all-projects": True}
"""A route's `openapi_extra`, if a token for one project does not do."""

_ASSETS = ("/static/", "/favicon.ico")


@dataclass(frozen=True)
class Target:
    """A route as middleware sees it. `needs` is a token's scope, `door` or `public`."""

    template: str
    needs: str
    spans_projects: bool = False
    takes_files: bool = False
    takes_results: bool = False
    project: str | None = None


def target_of(scope: Scope) -> Target:
    target: Target = scope["stepwatch.target"]
    return target


class Routing:
    """Middleware that settles the path prefix, and finds the `Target` for those within it."""

    def __init__(self, app: ASGIApp, service: FastAPI) -> None:
        self._app = app
        self._routes: dict[str, list[tuple[re.Pattern[str], Target]]] = {}
        for route in iter_route_contexts(service.routes):
            extra = getattr(route, "openapi_extra", None) or {}
            for method in route.methods or ():
                target = _target(str(route.path), method, extra)
                self._routes.setdefault(method, []).append((route.path_regex, target))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            prefix = scope["app"].state.ctx.settings.path_prefix or scope.get("root_path", "")
            path = self._without_prefix(scope["method"], scope["path"], prefix)
            # Changed in place, for the sake of the error handler outside this middleware.
            scope["root_path"], scope["path"] = prefix, prefix + path
            unknown = Target("unknown", _usual_scope(scope["method"]))
            scope["stepwatch.target"] = self._find(scope["method"], path) or unknown
        await self._app(scope, receive, send)

    def _without_prefix(self, method: str, path: str, prefix: str) -> str:
        if not (prefix and f"{path}/".startswith(f"{prefix}/")):
            return path
        rest = path.removeprefix(prefix) or "/"
        # Under a prefix such as /api, a path that the proxy has stripped starts with it too.
        return path if not self._find(method, rest) and self._find(method, path) else rest

    def _find(self, method: str, path: str) -> Target | None:
        for pattern, target in self._routes.get(method, ()):
            if match := pattern.match(path):
                return replace(target, project=match.groupdict().get("project"))
        return None


def _usual_scope(method: str) -> str:
    return "read" if method in SAFE_METHODS else "write"


def _target(path: str, method: str, extra: dict[str, Any]) -> Target:
    needs = "public" if path.startswith(_ASSETS) else extra.get("x-scope", _usual_scope(method))
    changes_all = needs in ("write", "admin") and "{project}" not in path
    return Target(
        path,
        needs,
        spans_projects=changes_all or extra.get("x-all-projects", False),
        takes_files=method == "POST" and path.endswith("{project}/uploads"),
        takes_results=method == "POST" and path.endswith("{project}/results"),
    )
