"""The page of one run."""

from fastapi import APIRouter, Response

from stepwatch.api.dependencies import Here
from stepwatch.db import reports, runs
from stepwatch.web.rendering import address_of, render
from stepwatch.web.views.panels import panels

router = APIRouter(prefix="/p/{project}")


@router.get("/runs/{key}")
def run_page(here: Here, key: str) -> Response:
    with here.read() as (tx, project):
        run = runs.get(tx, project, key)
        stored = reports.of_run(tx, run.id)
    views = panels(here.ctx, here.request, address_of(here.request), stored)
    context = {"run": run, "reports": stored, "panels": views}
    return render(here.request, "run.html", context, project)
