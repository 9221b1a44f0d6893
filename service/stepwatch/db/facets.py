"""The names that a project's series have, for filters and colours."""

from sqlalchemy import bindparam, func, select

from stepwatch.db.store import Tx
from stepwatch.db.tables.results import series

_HARDWARE_BY_AGE = (
    select(series.c.hardware)
    .where(series.c.project_id == bindparam("project_id"), series.c.merged_into.is_(None))
    .group_by(series.c.hardware)
    .order_by(func.min(series.c.id))
)


def hardware_by_age(tx: Tx, project_id: int) -> list[str]:
    """Return the hardware classes in the order of their first series."""
    return list(tx.scalars(_HARDWARE_BY_AGE, {"project_id": project_id}))
