"""What a view fetches on demand: a tree's branches, and its blocks as files."""

from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Path, Response

from stepwatch.api.dependencies import Here
from stepwatch.api.responses import csv_response
from stepwatch.db import reports, runs
from stepwatch.errors import NotFound
from stepwatch.sdk import Block, Cell, Code, Download, Table, Tree, storable
from stepwatch.web.address import Address
from stepwatch.web.rendering import address_of, links_of, render
from stepwatch.web.views import trees
from stepwatch.web.views.blocks import block_at, failure
from stepwatch.web.views.panels import blocks_of
from stepwatch.web.views.state import Place

router = APIRouter(prefix="/p/{project}/runs/{key}/reports/{report_id}/{path}")

BlockPath = Annotated[str, Path(pattern=r"^[0-9]{1,6}(-[0-9]{1,6}){0,40}$")]


def _find(here: Here, key: str, report_id: int, path: str) -> tuple[Block, Place]:
    with here.read() as (tx, project):
        stored = reports.get(tx, runs.get(tx, project, key).id, report_id)
    query = address_of(here.request).set(node=None, start=None).query
    url = Address(links_of(here.request, project.name).run(key), query)
    place = Place(url, report_id, tuple(map(int, path.split("-"))))
    return block_at(blocks_of(here.ctx, stored, place), place.path), place


@router.get("/branch")
def branch(here: Here, key: str, report_id: int, path: BlockPath, node: str = "") -> Response:
    block, place = _find(here, key, report_id, path)
    if not isinstance(block, Tree):
        raise NotFound("This part of the view is no tree. Reload the run's page.")
    items = trees.branch(block.roots, place, node, address_of(here.request).number("start", 0))
    return render(here.request, "views/branch.html", {"items": items, "place": place})


@router.get("/download")
def download(here: Here, key: str, report_id: int, path: BlockPath) -> Response:
    block, _ = _find(here, key, report_id, path)
    if not isinstance(block, Table | Code | Download):
        raise NotFound("This part of the view has no file. Reload the run's page.")
    try:
        name, response = _as_file(block)
    except Exception as error:
        raise failure("This download", error) from error
    name = quote(storable(name).replace("/", "-"), safe="")
    response.headers["Content-Disposition"] = f"attachment; filename*=UTF-8''{name}"
    return response


def _as_file(block: Table | Code | Download) -> tuple[str, Response]:
    if isinstance(block, Download):
        return block.filename, Response(block.content(), media_type="application/octet-stream")
    if isinstance(block, Code):
        text = Response(storable(block.text), media_type="text/plain")
        return f"{block.title[:80] or 'text'}.txt", text
    rows = [[_csv_value(cell) for cell in row] for row in block.rows]
    return f"{block.title[:80] or 'table'}.csv", csv_response(map(storable, block.columns), [rows])


def _csv_value(cell: object) -> object:
    if cell is None or type(cell) in (int, float):
        return cell
    return storable(str(cell.text if isinstance(cell, Cell) else cell))
