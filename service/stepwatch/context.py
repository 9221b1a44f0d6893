"""What every part of the service works with."""

from dataclasses import dataclass

from stepwatch.db.store import Store
from stepwatch.registry import Registry
from stepwatch.settings import Settings
from stepwatch.times import Clock, utc_now


@dataclass(frozen=True)
class Context:
    """The settings, the database, the formats and the time."""

    settings: Settings
    store: Store
    registry: Registry
    clock: Clock = utc_now
