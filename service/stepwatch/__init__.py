"""stepwatch: trends and regression alerts from the files that ML jobs already write."""

from typing import TYPE_CHECKING, Any

from stepwatch.errors import StepwatchError

if TYPE_CHECKING:
    from stepwatch.client import Client

__all__ = ["Client", "StepwatchError"]


def __getattr__(name: str) -> Any:
    # On demand, so that plugins and parse workers do not import an HTTP library.
    if name == "Client":
        from stepwatch.client import Client

        return Client
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
