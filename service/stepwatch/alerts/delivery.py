"""Sending the outbox: at least once, in order for each alert, and each channel on its own."""

import logging
import threading
from dataclasses import replace
from datetime import timedelta

from stepwatch.alerts.channels import Channel, channels_of, is_webhook
from stepwatch.alerts.sending import Failure, send
from stepwatch.context import Context
from stepwatch.db import outbox
from stepwatch.db.outbox import Delivery
from stepwatch.errors import Unavailable

# How long a message that is being sent stays ours: longer than one attempt can take.
WEBHOOK_LEASE = timedelta(seconds=35)
APPRISE_LEASE = timedelta(seconds=90)
FIRST_RETRY = timedelta(seconds=2)
# A receiver that refuses a message is probably set up wrongly, which takes a person to mend.
FIRST_RETRY_AFTER_REFUSAL = timedelta(minutes=1)
LONGEST_RETRY = timedelta(minutes=30)
GIVE_UP_AFTER = timedelta(days=7)

logger = logging.getLogger(__name__)

# One sender for each channel in this process, so that a hanging one never piles up threads.
_turns: dict[tuple[str, str], threading.Lock] = {}


def start_deliveries(
    ctx: Context, project_id: int | None = None, *, wait: bool
) -> list[threading.Thread]:
    """Try each due message once, in a thread for each channel; return the threads.

    With `wait`, a channel that is busy is waited for, and all is done on return.
    """
    with ctx.store.read() as tx:
        known = {channel.key: channel for channel in channels_of(tx, ctx.settings, project_id)}
        due = outbox.channels_due(tx, ctx.clock(), project_id)
        expired = outbox.channels_due(tx, ctx.clock() - GIVE_UP_AFTER, project_id)
    # Another replica may know the channel, so its messages are not dropped at once.
    for key in set(expired) - known.keys():
        with ctx.store.write() as tx:
            outbox.abandon(tx, key, ctx.clock() - GIVE_UP_AFTER, "the channel no longer exists")
    threads = [
        threading.Thread(target=_take_turn, args=(ctx, channel, wait), daemon=True)
        for key, channel in known.items()
        if wait or key in due
    ]
    for thread in threads:
        thread.start()
    for thread in threads if wait else ():
        thread.join()
    return threads


def _take_turn(ctx: Context, channel: Channel, wait: bool) -> None:
    turn = _turns.setdefault((str(ctx.store), channel.key), threading.Lock())
    if turn.acquire(blocking=wait):
        try:
            _drain(ctx, channel)
        except Unavailable as error:
            logger.warning("Delivery to %s paused: %s", channel.name, error)
        finally:
            turn.release()


def _drain(ctx: Context, channel: Channel) -> None:
    lease = WEBHOOK_LEASE if is_webhook(channel.url) else APPRISE_LEASE
    last_id = 0
    while True:
        with ctx.store.read() as tx:
            delivery = outbox.next_due(tx, channel.key, ctx.clock(), last_id)
        if delivery is None:
            return
        last_id = delivery.id
        with ctx.store.write() as tx:
            is_ours = outbox.claim(tx, delivery, ctx.clock() + lease)
        if is_ours:
            _record(ctx, channel, delivery, send(channel.url, delivery.payload, ctx.clock()))


def _record(ctx: Context, channel: Channel, delivery: Delivery, failure: Failure | None) -> None:
    now = ctx.clock()
    tried = replace(delivery, attempts=delivery.attempts + 1)
    with ctx.store.write() as tx:
        if failure is None:
            outbox.save(tx, replace(tried, due_at=None, sent_at=now, error=None))
            return
        first = FIRST_RETRY if failure.is_passing else FIRST_RETRY_AFTER_REFUSAL
        wait = min(first * 2 ** min(delivery.attempts, 20), LONGEST_RETRY)
        due_at = now + wait if now - delivery.created_at < GIVE_UP_AFTER else None
        outbox.save(tx, replace(tried, due_at=due_at, error=failure.reason))
        if failure.retry_after:
            outbox.hold_channel(tx, channel.key, now + failure.retry_after)
    logger.warning("Alert %d did not reach %s: %s", delivery.alert_id, channel.name, failure.reason)
