"""Starting and stopping the service."""

import logging
import socket
from collections.abc import Callable

import uvicorn

from stepwatch.alerts.channels import server_channels
from stepwatch.alerts.sending import check_url
from stepwatch.context import Context
from stepwatch.db.migrate import open_store
from stepwatch.errors import StepwatchError
from stepwatch.registry import load_registry
from stepwatch.server.app import create_app
from stepwatch.settings import Settings


def serve(settings: Settings, announce: Callable[[Context], None]) -> None:
    """Migrate, then serve until a signal comes. `announce` is called once the port is taken."""
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("alembic").setLevel(logging.WARNING)
    for channel in server_channels(settings):
        check_url(channel.url, channel.name)
    registry = load_registry(settings.rules)
    with _listen(settings) as listener:
        settings = settings.model_copy(update={"port": listener.getsockname()[1]})
        ctx = Context(settings, open_store(settings.db), registry)
        try:
            config = uvicorn.Config(
                create_app(ctx, scheduled=True), log_level="warning", access_log=False
            )
            announce(ctx)
            uvicorn.Server(config).run([listener])
        finally:
            ctx.store.close()


def _listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family, backlog=2048)
    except OSError as error:
        raise StepwatchError(
            f"Cannot listen on {settings.host} port {settings.port} ({error.strerror}). "
            "Choose another with --host or --port."
        ) from error
    # asyncio does not set this on a socket that it is handed, and answers would lag by 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
