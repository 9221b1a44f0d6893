"""The Python client, for jobs and notebooks. It imports none of the server's libraries."""

from stepwatch.client.client import Client
from stepwatch.client.transport import ServiceError, Unreachable

__all__ = ["Client", "ServiceError", "Unreachable"]
