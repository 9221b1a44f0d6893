"""The headers that tell a browser what an answer may do."""

from dataclasses import dataclass

from starlette.types import ASGIApp, Message, Receive, Scope, Send

# plotly styles its own elements, draws heatmaps as data: images and exports through blob: ones.
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data: blob:; connect-src 'self'; base-uri 'none'; form-action 'self'; "
    "frame-ancestors 'none'"
)
SECURITY_HEADERS = {
    "content-security-policy": POLICY,
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
}
_RAW = [(name.encode(), value.encode()) for name, value in SECURITY_HEADERS.items()]


@dataclass(frozen=True)
class SecurityHeaders:
    """Middleware that adds the headers to every answer that lacks them."""

    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = list(message.get("headers", ()))
                present = {name for name, _ in headers}
                message["headers"] = headers + [pair for pair in _RAW if pair[0] not in present]
            await send(message)

        await self.app(scope, receive, send_with_headers)
