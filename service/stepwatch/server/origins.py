"""Where a request comes from: this machine, our own pages, or another site."""

from functools import lru_cache
from ipaddress import ip_address
from urllib.parse import urlsplit

from fastapi import Request

from stepwatch.server.routing import SAFE_METHODS


@lru_cache(64)
def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def is_own_host(request: Request, public_url: str) -> bool:
    """Tell our names from one that another site has pointed at this machine."""
    host = _site(f"//{request.headers.get('host', '')}")[0]
    return bool(host) and (is_loopback(host) or host == _site(public_url)[0])


def is_cross_site(request: Request, public_url: str) -> bool:
    """Tell whether another site's page made the request. Following a link does not count."""
    headers = request.headers
    if site := headers.get("sec-fetch-site"):
        is_link = request.method in SAFE_METHODS and headers.get("sec-fetch-mode") == "navigate"
        return site not in ("same-origin", "none") and not is_link
    # Over plain HTTP to another machine, browsers send only this.
    if (origin := headers.get("origin")) is None:
        return False
    ours = (_site(f"//{headers.get('host', '')}"), _site(public_url))
    return not _site(origin)[0] or _site(origin) not in ours


def names_its_origin(request: Request) -> bool:
    """Browsers do, in every request that can change something."""
    return "origin" in request.headers or "sec-fetch-site" in request.headers


@lru_cache(64)
def _site(url: str) -> tuple[str, int | None]:
    try:
        parts = urlsplit(url)
        return parts.hostname or "", None if parts.port in (80, 443) else parts.port
    except ValueError:
        return "", None
