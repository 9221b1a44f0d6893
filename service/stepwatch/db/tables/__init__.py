"""The schema. Importing this package puts every table in `metadata`."""

from stepwatch.db.tables import access, results, runs, uploads, work
from stepwatch.db.tables.base import metadata

__all__ = ["access", "metadata", "results", "runs", "uploads", "work"]
