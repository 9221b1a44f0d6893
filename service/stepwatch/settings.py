"""The server's settings. Each is read from `STEPWATCH_<NAME>`, and some have a flag."""

import socket
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, ValidationError, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from stepwatch.errors import StepwatchError
from stepwatch.limits import Limits


class Settings(BaseSettings, Limits):
    """All that the server can be told."""

    model_config = SettingsConfigDict(env_prefix="STEPWATCH_", env_ignore_empty=True)

    db: str = Field(
        default="stepwatch.db", repr=False, description="A SQLite file, or a PostgreSQL URL."
    )
    host: str = Field(default="127.0.0.1", description="The address to listen on.")
    port: int = Field(default=8765, ge=0, le=65535, description="The port; 0 takes a free one.")
    public_url: str = Field(
        default="",
        pattern=r"^(https?://[^\s?#]+)?$",
        description="Where users reach the service, path prefix included. Used in links.",
    )
    notify: Annotated[list[str], NoDecode] = Field(
        default=[], repr=False, description="URLs that get every alert, separated by spaces."
    )
    evaluate_every: float = Field(default=60, gt=0, description="Seconds between evaluations.")
    rules: Annotated[list[Path], NoDecode] = Field(
        default=[], description="Log rule files, or folders of them, separated by colons."
    )
    parse_workers: int = Field(
        default=4, ge=0, description="Processes that parse uploads; 0 parses in the server itself."
    )

    @field_validator("notify", mode="before")
    @classmethod
    def _split_urls(cls, value: Any) -> Any:
        return value.split() if isinstance(value, str) else value

    @field_validator("rules", mode="before")
    @classmethod
    def _split_paths(cls, value: Any) -> Any:
        return value.split(":") if isinstance(value, str) else value

    @classmethod
    def load(cls, **flags: Any) -> Self:
        """Read the environment, under the flags that were given (those that are not `None`)."""
        try:
            return cls(**{name: value for name, value in flags.items() if value is not None})
        except ValidationError as error:
            faults = "; ".join(
                f"STEPWATCH_{str(fault['loc'][0]).upper()}: {fault['msg']}"
                for fault in error.errors()
            )
            raise StepwatchError(f"A setting or its flag is wrong. {faults}.") from None

    @property
    def base_url(self) -> str:
        """The start of links that no request gives an address for, as in messages."""
        if self.public_url:
            return self.public_url.rstrip("/")
        host = socket.gethostname() if self.host in ("0.0.0.0", "::") else self.host
        return f"http://[{host}]:{self.port}" if ":" in host else f"http://{host}:{self.port}"
