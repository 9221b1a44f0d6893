"""The ASGI application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from importlib.metadata import version
from typing import Any

from anyio import CapacityLimiter
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from stepwatch.alerts.schedule import running_schedule
from stepwatch.api import routes
from stepwatch.api.problems import PROBLEM_DOCS, describe_error, problem_response
from stepwatch.context import Context
from stepwatch.discovery import collect
from stepwatch.errors import StepwatchError
from stepwatch.ingest.workers import Parser
from stepwatch.native import ResultsIn
from stepwatch.web import install, pages

API_PREFIX = "/api/v1"
_EXPECTED_ERRORS = (
    StepwatchError,
    RequestValidationError,
    HTTPException,
    ClientDisconnect,
    OSError,
)


def create_app(ctx: Context, *, scheduled: bool = False) -> FastAPI:
    """Build the API and the pages on a migrated store, and if `scheduled` the background jobs."""
    settings = ctx.settings
    parser = Parser(ctx.registry, settings, settings.parse_workers, settings.rules)

    @asynccontextmanager
    async def lifespan(_app: FastAPI) -> AsyncIterator[None]:
        with running_schedule(ctx, parser) if scheduled else nullcontext():
            yield
        parser.close()

    app = _App(
        title="stepwatch",
        version=version("stepwatch"),
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        telemetry={"auto_configure": False},
    )
    app.state.ctx = ctx
    app.state.parser = parser
    # Uploads wait for a parser or for the write lock in threads of their own, so reads never do.
    app.state.file_threads = CapacityLimiter(max(4, 2 * settings.parse_workers))
    app.state.result_threads = CapacityLimiter(4)
    for router in collect(routes, "router"):
        app.include_router(router, prefix=API_PREFIX, responses=PROBLEM_DOCS)
    for router in collect(pages, "router"):
        app.include_router(router, include_in_schema=False)
    app.add_api_route("/healthz", lambda: {"status": "ok"})
    for kind in (*_EXPECTED_ERRORS, Exception):
        app.add_exception_handler(kind, _answer_error)
    install(app)
    return app


def _answer_error(_request: Request, error: Exception) -> Response:
    return problem_response(*describe_error(error), getattr(error, "headers", None))


class _App(FastAPI):
    def openapi(self) -> dict[str, Any]:
        # `POST /results` validates its own body, so FastAPI does not know the schema.
        document = super().openapi()
        results = ResultsIn.model_json_schema(ref_template="#/components/schemas/{model}")
        document["components"]["schemas"] |= {**results.pop("$defs"), ResultsIn.__name__: results}
        return document
