"""Seeing the HTTP answers to Apprise, which itself tells only whether a message was sent.

Its services call `requests` directly and take no session, so `Session.send` is wrapped. The wrapper
does nothing outside `refusals`, whose context Apprise carries into its worker threads.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, NamedTuple

import requests


class Refusal(NamedTuple):
    """An answer of 400 or above. `retry_after` is its header, or empty."""

    status: int
    retry_after: str


_seen: ContextVar[list[Refusal] | None] = ContextVar("refusals", default=None)
_send = requests.Session.send


@contextmanager
def refusals() -> Iterator[list[Refusal]]:
    """Collect the refusals that Apprise gets. After one with `Retry-After` it can send no more.

    Some of its services would otherwise go on to their next recipient, or sleep and try again,
    outlasting the message's lease. Waiting is the outbox's job.
    """
    seen: list[Refusal] = []
    token = _seen.set(seen)
    try:
        yield seen
    finally:
        _seen.reset(token)


@wraps(_send)
def _watched(session: requests.Session, request: requests.PreparedRequest, **options: Any) -> Any:
    seen = _seen.get()
    if seen is None:
        return _send(session, request, **options)
    if not (seen and seen[-1].retry_after):
        answer = _send(session, request, **options)
        if not answer.ok:
            seen.append(Refusal(answer.status_code, answer.headers.get("retry-after", "")))
        if answer.ok or not seen[-1].retry_after:
            return answer
    raise requests.RequestException("The receiver asked for a pause")


requests.Session.send = _watched  # type: ignore[method-assign, assignment]
