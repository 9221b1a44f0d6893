"""HTTP to the service: retries, and errors in the service's own words."""

import random
import time
from collections.abc import Mapping
from datetime import date
from typing import Any

import httpx2

from stepwatch.errors import StepwatchError

_PASSING = (429, 502, 503, 504)
_LONGEST_WAIT_S = 60
_CONNECT_TIMEOUT_S = 5
_NO_CONNECTION = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError)


class ServiceError(StepwatchError):
    """The service refused a request. `body` is its answer, which for unread files names the run."""

    def __init__(self, message: str, status: int = 0, body: Mapping[str, Any] | None = None):
        super().__init__(message)
        self.status = status
        self.body = dict(body or {})

    @property
    def is_kept(self) -> bool:
        """Whether the service stored the upload, although it could read none of it."""
        return self.status == 422 and "run" in self.body

    @property
    def is_from_service(self) -> bool:
        """Whether stepwatch itself answered, rather than a proxy, another program or nothing."""
        return "detail" in self.body and "title" in self.body


class Unreachable(ServiceError):
    """The service could not be reached, or was failing: the same request may work later."""


def query_pairs(fields: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Make a query string's pairs: a list repeats its name, and a mapping gives `K=V` items."""
    pairs = []
    for name, value in fields.items():
        if isinstance(value, Mapping):
            value = [f"{key}={as_text(each)}" for key, each in value.items() if each is not None]
        values = value if isinstance(value, list | tuple | set) else [value]
        pairs += [(name, as_text(each)) for each in values if each is not None]
    return pairs


def as_text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    text = value.isoformat() if isinstance(value, date) else str(value)
    # Arguments and variables that are not UTF-8 arrive with lone surrogates.
    return text.encode("utf-8", "replace").decode()


class Transport:
    """A connection to one service."""

    def __init__(
        self,
        url: str,
        token: str | None,
        timeout_s: float,
        retries: int,
        connect_wait_s: float | None = None,
    ) -> None:
        if not url.startswith(("http://", "https://")):
            raise StepwatchError(f"The service's URL {url!r} must start with http:// or https://.")
        token = (token or "").strip()
        if not (token.isascii() and token.isprintable()):
            raise StepwatchError("The token has characters that no token has. Copy it again.")
        self.url = url.rstrip("/")
        self._retries = retries
        self._connect_wait_s = connect_wait_s
        self._was_reached = False
        self._http = httpx2.Client(
            headers={"Authorization": f"Bearer {token}"} if token else {},
            timeout=httpx2.Timeout(timeout_s, connect=min(timeout_s, _CONNECT_TIMEOUT_S)),
        )

    def close(self) -> None:
        self._http.close()

    def is_up(self) -> bool:
        try:
            return self._http.get(f"{self.url}/healthz", timeout=_CONNECT_TIMEOUT_S).is_success
        except (httpx2.RequestError, httpx2.InvalidURL):
            return False

    def send(self, method: str, path: str, *, is_repeatable: bool, **request: Any) -> Any:
        """Return the JSON of a successful answer. A repeatable request is retried with back-off."""
        started = time.monotonic()
        attempt = 0
        while True:
            wait_s = 0.5 * 2 ** min(attempt, 10) * random.uniform(0.75, 1.25)
            is_last = attempt >= self._retries
            try:
                response = self._http.request(method, self.url + path, **request)
            except httpx2.InvalidURL as error:
                raise StepwatchError(
                    f"No request to {self.url} can be made ({error}). Check the URL, and send "
                    "long texts as files."
                ) from error
            except httpx2.RequestError as error:
                self._was_reached |= not isinstance(error, _NO_CONNECTION)
                if not self._was_reached and self._connect_wait_s is not None:
                    left_s = started + self._connect_wait_s - time.monotonic()
                    is_last, wait_s = left_s <= 0, min(wait_s, left_s)
                # A service that hangs would hold the job for one whole timeout per retry.
                hangs = attempt > 0 and isinstance(error, httpx2.ReadTimeout | httpx2.WriteTimeout)
                if is_last or hangs or not is_repeatable:
                    raise Unreachable(
                        f"The service at {self.url} did not answer ({error}). Start it with "
                        "`stepwatch serve`, or give its address in --url or STEPWATCH_URL."
                    ) from error
            else:
                self._was_reached = True
                if is_last or not is_repeatable or response.status_code not in _PASSING:
                    return self._content(response)
                asked = response.headers.get("retry-after", "")
                wait_s = max(wait_s, int(asked) if asked.isdecimal() else 0)
            time.sleep(min(wait_s, _LONGEST_WAIT_S))
            attempt += 1

    def _content(self, response: httpx2.Response) -> Any:
        status = response.status_code
        try:
            body = None if status == 204 else response.json()
        except ValueError:
            body = {}
        else:
            if response.is_success:
                return body
        problem = body if isinstance(body, dict) else {}
        message = problem.get("detail") or (
            f"{self.url} answered {status} {response.reason_phrase}, and not as stepwatch does. "
            "Check the URL, and any proxy before the service."
        )
        kind = Unreachable if status >= 500 or status in _PASSING else ServiceError
        raise kind(str(message), status, problem)
