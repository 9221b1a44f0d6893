"""Where messages go. A channel's URL is a credential: only its name is ever shown or logged."""

import re
from dataclasses import dataclass, field
from hashlib import sha256

from stepwatch.db import policies
from stepwatch.db.store import Tx
from stepwatch.settings import Settings

_CHAT_WEBHOOK = re.compile(
    r"https?://(hooks\.slack(-gov)?\.com/|(\w+\.)?discord(app)?\.com/api/webhooks/)", re.IGNORECASE
)


@dataclass(frozen=True)
class Channel:
    """`key` names the channel in the outbox. Without `every_alert`, only rules send to it."""

    key: str
    name: str
    url: str = field(repr=False)
    every_alert: bool = True


def is_webhook(url: str) -> bool:
    """Tell whether a URL gets our JSON. Any other goes to Apprise."""
    return url.lower().startswith(("http://", "https://")) and not _CHAT_WEBHOOK.match(url)


def kind_of(url: str) -> str:
    """Say what sort of channel a URL is, without anything of it that is secret."""
    if chat := _CHAT_WEBHOOK.match(url):
        return "slack" if "slack" in chat[0].lower() else "discord"
    scheme = re.match(r"([A-Za-z][A-Za-z0-9+]{0,20})://", url)
    return "webhook" if is_webhook(url) else scheme[1].lower() if scheme else "unknown"


def server_channels(settings: Settings) -> list[Channel]:
    """Return the channels of `--notify`, which get every project's alerts."""
    return [
        Channel(sha256(url.encode()).hexdigest()[:16], f"--notify #{number} ({kind_of(url)})", url)
        for number, url in enumerate(dict.fromkeys(settings.notify), 1)
    ]


def stored_key(channel_id: int) -> str:
    return f"channel-{channel_id}"


def channels_of(tx: Tx, settings: Settings, project_id: int | None) -> list[Channel]:
    """Return the server's channels and a project's, or with None every project's."""
    stored = policies.channels_of(tx, project_id)
    return server_channels(settings) + [
        Channel(stored_key(each.id), each.name, each.url, each.every_alert) for each in stored
    ]
