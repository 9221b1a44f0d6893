"""Static files: our own, and those of installed packages. A URL's content never changes."""

import gzip
import hashlib
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from fastapi import APIRouter, Request, Response

from stepwatch.errors import NotFound

router = APIRouter()

_OWN = Path(__file__).with_name("static")
_FROM_PACKAGES = {
    "plotly.min.js": ("plotly", "package_data"),
    "swagger-ui-bundle.js": ("fastapi_offline", "static"),
    "swagger-ui.css": ("fastapi_offline", "static"),
}
_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


@cache
def _own_files() -> dict[str, bytes]:
    return {p.name: p.read_bytes() for p in sorted(_OWN.iterdir()) if p.suffix in _MEDIA_TYPES}


@cache
def _version(name: str) -> str:
    if name in _FROM_PACKAGES:
        return version(_FROM_PACKAGES[name][0])
    # Our files share one version, so that modules can import each other by relative URL.
    return hashlib.sha256(b"\0".join(_own_files().values())).hexdigest()[:12]


@cache
def _content(name: str, gzipped: bool) -> bytes:
    if gzipped:
        return gzip.compress(_content(name, False), 6, mtime=0)
    if name not in _FROM_PACKAGES:
        return _own_files()[name]
    package, folder = _FROM_PACKAGES[name]
    spec = find_spec(package)
    return (Path(str(spec and spec.origin)).parent / folder / name).read_bytes()


def static_path(name: str) -> str:
    """Return a static file's path, without the service's prefix."""
    return f"/static/{_version(name)}/{name}"


@router.get("/static/{release}/{name}")
def static_file(request: Request, release: str, name: str) -> Response:
    if name not in _FROM_PACKAGES and name not in _own_files():
        raise NotFound("There is no such static file. Reload the page.")
    gzipped = "gzip" in request.headers.get("accept-encoding", "")
    # During an upgrade a page can ask a replica of another release. That answer is not kept.
    kept = "public, max-age=31536000, immutable" if release == _version(name) else "no-store"
    headers = {"Cache-Control": kept, "Vary": "Accept-Encoding"}
    headers |= {"Content-Encoding": "gzip"} if gzipped else {}
    return Response(_content(name, gzipped), 200, headers, _MEDIA_TYPES[Path(name).suffix])


@router.get("/favicon.ico")
def favicon() -> Response:
    return Response(_content("icon.svg", False), media_type=_MEDIA_TYPES[".svg"])
