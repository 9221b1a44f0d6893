"""Sending one message to one channel."""

import logging
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urlsplit

import httpx2

from stepwatch.alerts.channels import is_webhook
from stepwatch.alerts.messages import compose
from stepwatch.errors import StepwatchError

WEBHOOK_TIMEOUT_S = 10
_LONGEST_RETRY_AFTER = timedelta(hours=6)
_PASSING_REFUSALS = (408, 425, 429)
_TONES = {"opened": "failure", "updated": "warning", "resolved": "success"}


@dataclass(frozen=True)
class Failure:
    """Why a message did not arrive. `is_passing` tells whether trying again soon can help."""

    reason: str
    is_passing: bool = True
    retry_after: timedelta | None = None


def send(url: str, payload: Mapping[str, Any], now: datetime) -> Failure | None:
    """Send a message, and return None if it arrived. No reason holds any part of the URL."""
    _silence_libraries()
    try:
        return _post(url, payload, now) if is_webhook(url) else _notify(url, payload, now)
    except httpx2.TimeoutException:
        return Failure(f"no answer within {WEBHOOK_TIMEOUT_S} seconds")
    except httpx2.ConnectError:
        return Failure("no connection could be made")
    except Exception as error:
        return Failure(f"sending failed with {type(error).__name__}")


def _silence_libraries() -> None:
    # These libraries log URLs, and the URL is the credential.
    for name in ("httpx2", "httpcore2", "apprise", "urllib3"):
        logging.getLogger(name).propagate = False
        logging.getLogger(name).handlers = [logging.NullHandler()]


def _post(url: str, payload: Mapping[str, Any], now: datetime) -> Failure | None:
    headers = {"Idempotency-Key": payload["delivery_id"], "User-Agent": "stepwatch"}
    # Streamed, so that a receiver cannot hold us with an endless body.
    with httpx2.stream(
        "POST", url, json=payload, headers=headers, timeout=WEBHOOK_TIMEOUT_S
    ) as answer:
        if answer.is_success:
            return None
        return _refused(answer.status_code, answer.headers.get("retry-after", ""), now)


def _refused(status: int, retry_after: str, now: datetime) -> Failure:
    return Failure(
        f"the receiver answered {status}",
        status >= 500 or status in _PASSING_REFUSALS,
        _retry_after(retry_after.strip(), now),
    )


def _retry_after(header: str, now: datetime) -> timedelta | None:
    """Read seconds, to which some services add a fraction, or any of HTTP's forms of a date."""
    if header.replace(".", "", 1).isdecimal():
        return timedelta(seconds=min(float(header), _LONGEST_RETRY_AFTER.total_seconds()))
    try:
        until = parsedate_to_datetime(header)
        return min(until.replace(tzinfo=until.tzinfo or UTC) - now, _LONGEST_RETRY_AFTER)
    except (ValueError, OverflowError):
        return None


def _apprise_for(url: str) -> Any:
    """Return Apprise's sender for a URL, or None. Loading its plugins takes about a second."""
    import apprise

    sender = apprise.Apprise()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        return sender if sender.add(url) else None


def _notify(url: str, payload: Mapping[str, Any], now: datetime) -> Failure | None:
    from stepwatch.alerts.apprise_answers import refusals

    sender = _apprise_for(url)
    if sender is None:
        return Failure("Apprise does not accept the URL", is_passing=False)
    title, body = compose(payload)
    with refusals() as refused:
        # Without `body_format`, Slack would act on <!channel> and on links in users' text.
        if sender.notify(body, title, _TONES.get(payload["event"], "info"), body_format="text"):
            return None
    if refused:
        return _refused(*refused[-1], now)
    return Failure("the service refused the message, or could not be reached")


def check_url(url: str, name: str) -> None:
    """Raise if nothing could ever be sent to a URL."""
    _silence_libraries()
    if not (url.isprintable() and (_has_host(url) if is_webhook(url) else _apprise_for(url))):
        raise StepwatchError(
            f"The URL of the channel {name} is not one that stepwatch can send to. Give an "
            "http(s):// webhook, or an Apprise URL such as slack://A/B/C or mailtos://..."
        )


def _has_host(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return bool(parts.hostname) and parts.port != 0 and " " not in url
    except ValueError:
        return False
