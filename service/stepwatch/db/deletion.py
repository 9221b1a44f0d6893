"""Deleting runs and projects. Foreign keys take along the rows that belong to them."""

from datetime import datetime

from sqlalchemy import delete, exists, insert

from stepwatch.db import raw_files as files
from stepwatch.db.sql import chunked
from stepwatch.db.store import Tx
from stepwatch.db.tables.runs import projects, runs
from stepwatch.db.tables.uploads import blobs, raw_files
from stepwatch.db.tables.work import pending


def delete_run(tx: Tx, run_id: int) -> None:
    """Delete a run, and the bytes of its files unless another run has the same."""
    blob_ids = {file.blob_id for file in files.of_run(tx, run_id) if file.blob_id}
    tx.execute(delete(runs).where(runs.c.id == run_id))
    unused = ~exists().where(raw_files.c.blob_id == blobs.c.id)
    for chunk in chunked(blob_ids):
        tx.execute(delete(blobs).where(blobs.c.id.in_(chunk), unused))


def have_alerts_reviewed(tx: Tx, project_id: int, at: datetime, now: datetime) -> None:
    """Leave pending work that names nothing: an alert's series or check may be gone altogether."""
    row = {"project_id": project_id, "at": at, "notify": False, "created_at": now}
    tx.execute(insert(pending), row)


def delete_project(tx: Tx, project_id: int) -> None:
    # Runs go first, so that no row is set to null on the way to being deleted with its blob.
    tx.execute(delete(runs).where(runs.c.project_id == project_id))
    tx.execute(delete(projects).where(projects.c.id == project_id))
