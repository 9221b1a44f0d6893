"""Making a long history quickly, by copying one ingested run back through time in SQL."""

from sqlalchemy import text

from stepwatch.db import projects
from stepwatch.db.runs import find
from stepwatch.db.tables.results import points
from stepwatch.db.tables.runs import runs

_HOUR_US = 3_600_000_000
# A hash that both databases can compute, from 0 to 1. The sum of two is noise without a pattern.
_SCATTER = (
    "((((r.id * {0} + p.series_id * {1}) % 1000003) * ((r.id * {1} + p.series_id) % 999983))"
    " % 10007) / 10007.0"
)


def copy_run_into_the_past(store, project, key, copies):
    """Add hourly runs `old-1`, `old-2`, ... before a run, with its series at 1% noise."""
    earlier = {
        name: f"{name} - CAST(n AS BIGINT) * {_HOUR_US}"
        for name in ("time", "at", "received_at", "last_upload_at")
    }
    run_columns = {f'"{name}"': earlier.get(name, f'"{name}"') for name in runs.columns.keys()[1:]}
    run_columns['"key"'] = "'old-' || n"
    noise = f"{_SCATTER.format(7919, 104729)} + {_SCATTER.format(15485863, 6007)} - 1"
    point_columns = {column.name: f"p.{column.name}" for column in points.columns}
    point_columns |= {"run_id": "r.id", "at": "r.at", "value": f"p.value * (1 + 0.025 * ({noise}))"}
    [index] = points.indexes
    with store.write() as tx:
        source = find(tx, projects.get(tx, project).id, key).id
        tx.execute(
            text(f"""
            INSERT INTO runs ({", ".join(run_columns)})
            WITH RECURSIVE numbers(n) AS (
                SELECT {copies} UNION ALL SELECT n - 1 FROM numbers WHERE n > 1)
            SELECT {", ".join(run_columns.values())} FROM numbers, runs WHERE id = {source}""")
        )
        index.drop(tx)
        tx.execute(
            text(f"""
            INSERT INTO points ({", ".join(point_columns)})
            SELECT {", ".join(point_columns.values())} FROM runs r CROSS JOIN points p
            WHERE r.id > {source} AND p.run_id = {source}""")
        )
        index.create(tx)
    if not store.path:
        # As autovacuum would have done while the history grew.
        with store.writer.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            connection.exec_driver_sql("VACUUM ANALYZE")
