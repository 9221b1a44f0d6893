"""Who may use the service."""

from sqlalchemy import Column, LargeBinary, Table, Text

from stepwatch.db.tables.base import Name, UtcTime, id_column, metadata

tokens = Table(
    "tokens",
    metadata,
    id_column(),
    Column("name", Name, nullable=False),
    Column("sha256", LargeBinary, nullable=False, unique=True),
    Column("scope", Text, nullable=False),
    # By name, since a token may be made before its project's first upload. Null means all.
    Column("project", Name),
    Column("created_at", UtcTime, nullable=False),
    Column("revoked_at", UtcTime),
    sqlite_autoincrement=True,
)
