"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
TIME = sa.BigInteger()
JSON = sa.Text()


def upgrade() -> None:
    op.create_table(
        "heartbeats",
        sa.Column("job", NAME, nullable=False),
        sa.Column("finished_at", TIME, nullable=False),
        sa.PrimaryKeyConstraint("job", name="pk_heartbeats"),
    )
    op.create_table(
        "projects",
        sa.Column("id", ID, nullable=False),
        sa.Column("name", NAME, nullable=False),
        sa.Column("main_branch", sa.Text(), nullable=True),
        sa.Column("repository_url", sa.Text(), nullable=True),
        sa.Column("created_at", TIME, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_projects"),
        sa.UniqueConstraint("name", name="uq_projects_name"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "tokens",
        sa.Column("id", ID, nullable=False),
        sa.Column("name", NAME, nullable=False),
        sa.Column("sha256", sa.LargeBinary(), nullable=False),
        sa.Column("scope", sa.Text(), nullable=False),
        sa.Column("project", NAME, nullable=True),
        sa.Column("created_at", TIME, nullable=False),
        sa.Column("revoked_at", TIME, nullable=True),
        sa.PrimaryKeyConstraint("id", name="pk_tokens"),
        sa.UniqueConstraint("sha256", name="uq_tokens_sha256"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "alerts",
        sa.Column("id", ID, nullable=False),
        sa.Column("project_id", ID, nullable=False),
        sa.Column("suite", NAME, nullable=False),
        sa.Column("kind", NAME, nullable=False),
        sa.Column("state", NAME, nullable=False),
        sa.Column("is_history", sa.Boolean(), nullable=False),
        sa.Column("opened_at", TIME, nullable=False),
        sa.Column("state_at", TIME, nullable=False),
        sa.Column("updated_at", TIME, nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("impact", sa.Double(), nullable=False),
        sa.Column("story", JSON, nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("is_stale", sa.Boolean(), nullable=False),
        sa.Column("is_unsent", sa.Boolean(), nullable=False),
        sa.Column("is_announced", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], name="fk_alerts_project_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_alerts"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_alerts_state", "alerts", ["project_id", "state"])
    op.create_index("ix_alerts_suite", "alerts", ["project_id", "suite"])
    op.create_index("ix_alerts_work", "alerts", ["project_id", "is_stale", "is_unsent"])
    op.create_table(
        "aliases",
        sa.Column("project_id", ID, nullable=False),
        sa.Column("kind", NAME, nullable=False),
        sa.Column("old", NAME, nullable=False),
        sa.Column("new", NAME, nullable=False),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], name="fk_aliases_project_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("project_id", "kind", "old", name="pk_aliases"),
    )
    op.create_table(
        "blobs",
        sa.Column("id", ID, nullable=False),
        sa.Column("project_id", ID, nullable=False),
        sa.Column("sha256", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], name="fk_blobs_project_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_blobs"),
        sa.UniqueConstraint("project_id", "sha256", name="uq_blobs_project_id_sha256"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "channels",
        sa.Column("id", ID, nullable=False),
        sa.Column("project_id", ID, nullable=False),
        sa.Column("name", NAME, nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("every_alert", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], name="fk_channels_project_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_channels"),
        sa.UniqueConstraint("project_id", "name", name="uq_channels_project_id_name"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "checks",
        sa.Column("id", ID, nullable=False),
        sa.Column("project_id", ID, nullable=False),
        sa.Column("family", sa.LargeBinary(), nullable=False),
        sa.Column("kin", sa.LargeBinary(), nullable=False),
        sa.Column("blanket", sa.Boolean(), nullable=False),
        sa.Column("suite", NAME, nullable=False),
        sa.Column("hardware", NAME, nullable=False),
        sa.Column("format", NAME, nullable=False),
        sa.Column("name", NAME, nullable=False),
        sa.Column("params", JSON, nullable=False),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], name="fk_checks_project_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_checks"),
        sa.UniqueConstraint(
            "project_id", "family", "hardware", name="uq_checks_project_id_family_hardware"
        ),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_checks_kin", "checks", ["project_id", "kin", "hardware", "blanket"])
    op.create_table(
        "mutes",
        sa.Column("id", ID, nullable=False),
        sa.Column("project_id", ID, nullable=False),
        sa.Column("filter", JSON, nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("actor", sa.Text(), nullable=True),
        sa.Column("created_at", TIME, nullable=False),
        sa.Column("expires_at", TIME, nullable=False),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], name="fk_mutes_project_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_mutes"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_mutes_project_id", "mutes", ["project_id"])
    op.create_table(
        "rules",
        sa.Column("id", ID, nullable=False),
        sa.Column("project_id", ID, nullable=False),
        sa.Column("filter", JSON, nullable=False),
        sa.Column("minimum", sa.Double(), nullable=True),
        sa.Column("maximum", sa.Double(), nullable=True),
        sa.Column("unit", sa.Text(), nullable=True),
        sa.Column("min_change", sa.Double(), nullable=True),
        sa.Column("role", sa.Text(), nullable=True),
        sa.Column("better", sa.Text(), nullable=True),
        sa.Column("channel", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], name="fk_rules_project_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_rules"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_rules_project_id", "rules", ["project_id"])
    op.create_table(
        "runs",
        sa.Column("id", ID, nullable=False),
        sa.Column("project_id", ID, nullable=False),
        sa.Column("key", NAME, nullable=False),
        sa.Column("suite", NAME, nullable=False),
        sa.Column("hardware", NAME, nullable=False),
        sa.Column("branch", NAME, nullable=True),
        sa.Column("commit", NAME, nullable=True),
        sa.Column("commit_time", TIME, nullable=True),
        sa.Column("base_commit", NAME, nullable=True),
        sa.Column("time", TIME, nullable=False),
        sa.Column("at", TIME, nullable=False),
        sa.Column("lane", sa.SmallInteger(), nullable=False),
        sa.Column("excluded_reason", sa.Text(), nullable=True),
        sa.Column("received_at", TIME, nullable=False),
        sa.Column("last_upload_at", TIME, nullable=False),
        sa.Column("notify", sa.Boolean(), nullable=False),
        sa.Column("environment", JSON, nullable=False),
        sa.Column("labels", JSON, nullable=False),
        sa.Column("given", JSON, nullable=False),
        sa.Column("detected", JSON, nullable=False),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], name="fk_runs_project_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_runs"),
        sa.UniqueConstraint("project_id", "key", name="uq_runs_project_id_key"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_runs_arrival", "runs", ["project_id", "received_at"])
    op.create_index("ix_runs_commit", "runs", ["project_id", "commit"])
    op.create_index(
        "ix_runs_freshness", "runs", ["project_id", "suite", "hardware", "lane", "time"]
    )
    op.create_index(
        "ix_runs_history", "runs", ["project_id", "suite", "hardware", "lane", "at", "time"]
    )
    op.create_index("ix_runs_order", "runs", ["project_id", "at", "time", "key"])
    op.create_table(
        "series",
        sa.Column("id", ID, nullable=False),
        sa.Column("project_id", ID, nullable=False),
        sa.Column("family", sa.LargeBinary(), nullable=False),
        sa.Column("suite", NAME, nullable=False),
        sa.Column("hardware", NAME, nullable=False),
        sa.Column("format", NAME, nullable=False),
        sa.Column("benchmark", NAME, nullable=False),
        sa.Column("metric", NAME, nullable=False),
        sa.Column("params", JSON, nullable=False),
        sa.Column("unit", sa.Text(), nullable=False),
        sa.Column("scope", sa.Text(), nullable=False),
        sa.Column("better", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("min_change", sa.Double(), nullable=True),
        sa.Column("better_override", sa.Text(), nullable=True),
        sa.Column("role_override", sa.Text(), nullable=True),
        sa.Column("min_change_override", sa.Double(), nullable=True),
        sa.Column("merged_into", ID, nullable=True),
        sa.ForeignKeyConstraint(
            ["merged_into"], ["series.id"], name="fk_series_merged_into", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], name="fk_series_project_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_series"),
        sa.UniqueConstraint(
            "project_id", "family", "hardware", name="uq_series_project_id_family_hardware"
        ),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_series_merged_into", "series", ["merged_into"])
    op.create_index("ix_series_project_id", "series", ["project_id", "id"])
    op.create_table(
        "watches",
        sa.Column("project_id", ID, nullable=False),
        sa.Column("suite", NAME, nullable=False),
        sa.Column("hardware", NAME, nullable=False),
        sa.Column("retired_at", TIME, nullable=True),
        sa.Column("examined_upload_at", TIME, nullable=True),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], name="fk_watches_project_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("project_id", "suite", "hardware", name="pk_watches"),
    )
    op.create_table(
        "activity",
        sa.Column("id", ID, nullable=False),
        sa.Column("alert_id", ID, nullable=False),
        sa.Column("time", TIME, nullable=False),
        sa.Column("actor", sa.Text(), nullable=True),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("note", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["alert_id"], ["alerts.id"], name="fk_activity_alert_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_activity"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_activity_alert_id", "activity", ["alert_id"])
    op.create_table(
        "blob_chunks",
        sa.Column("blob_id", ID, nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["blob_id"], ["blobs.id"], name="fk_blob_chunks_blob_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("blob_id", "position", name="pk_blob_chunks"),
    )
    op.create_table(
        "changes",
        sa.Column("id", ID, nullable=False),
        sa.Column("project_id", ID, nullable=False),
        sa.Column("series_id", ID, nullable=False),
        sa.Column("run_id", ID, nullable=False),
        sa.Column("previous_run_id", ID, nullable=True),
        sa.Column("end_run_id", ID, nullable=True),
        sa.Column("at", TIME, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("before", sa.Double(), nullable=False),
        sa.Column("after", sa.Double(), nullable=False),
        sa.Column("noise", sa.Double(), nullable=False),
        sa.Column("exact", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["end_run_id"], ["runs.id"], name="fk_changes_end_run_id", ondelete="SET NULL"
        ),
        sa.ForeignKeyConstraint(
            ["previous_run_id"], ["runs.id"], name="fk_changes_previous_run_id", ondelete="SET NULL"
        ),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], name="fk_changes_project_id", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name="fk_changes_run_id", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["series_id"], ["series.id"], name="fk_changes_series_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_changes"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_changes_end_run_id", "changes", ["end_run_id"])
    op.create_index("ix_changes_order", "changes", ["project_id", "at", "id"])
    op.create_index("ix_changes_previous_run_id", "changes", ["previous_run_id"])
    op.create_index("ix_changes_run_id", "changes", ["run_id"])
    op.create_index("ix_changes_series", "changes", ["series_id", "at"])
    op.create_table(
        "check_results",
        sa.Column("run_id", ID, nullable=False),
        sa.Column("check_id", ID, nullable=False),
        sa.Column("lane", sa.SmallInteger(), nullable=False),
        sa.Column("at", TIME, nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("line", sa.Text(), nullable=True),
        sa.Column("detail", sa.Text(), nullable=False),
        sa.Column("report_id", ID, nullable=False),
        sa.ForeignKeyConstraint(
            ["check_id"], ["checks.id"], name="fk_check_results_check_id", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name="fk_check_results_run_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", "check_id", name="pk_check_results"),
        sqlite_with_rowid=False,
    )
    op.create_index(
        "ix_check_results_history", "check_results", ["check_id", "lane", "at", "run_id", "status"]
    )
    op.create_table(
        "deliveries",
        sa.Column("id", ID, nullable=False),
        sa.Column("project_id", ID, nullable=False),
        sa.Column("alert_id", ID, nullable=False),
        sa.Column("channel", NAME, nullable=False),
        sa.Column("payload", JSON, nullable=False),
        sa.Column("created_at", TIME, nullable=False),
        sa.Column("due_at", TIME, nullable=True),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("sent_at", TIME, nullable=True),
        sa.Column("error", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["alert_id"], ["alerts.id"], name="fk_deliveries_alert_id", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], name="fk_deliveries_project_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_deliveries"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_deliveries_alert_id", "deliveries", ["alert_id"])
    op.create_index("ix_deliveries_channel", "deliveries", ["project_id", "channel", "id"])
    op.create_index("ix_deliveries_due_at", "deliveries", ["due_at"])
    op.create_table(
        "pending",
        sa.Column("id", ID, nullable=False),
        sa.Column("project_id", ID, nullable=False),
        sa.Column("run_id", ID, nullable=True),
        sa.Column("series_id", ID, nullable=True),
        sa.Column("check_id", ID, nullable=True),
        sa.Column("at", TIME, nullable=False),
        sa.Column("notify", sa.Boolean(), nullable=False),
        sa.Column("created_at", TIME, nullable=False),
        sa.ForeignKeyConstraint(
            ["check_id"], ["checks.id"], name="fk_pending_check_id", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], name="fk_pending_project_id", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name="fk_pending_run_id", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["series_id"], ["series.id"], name="fk_pending_series_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_pending"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_pending_check_id", "pending", ["check_id"])
    op.create_index("ix_pending_run_id", "pending", ["run_id"])
    op.create_index("ix_pending_series_id", "pending", ["series_id"])
    op.create_table(
        "points",
        sa.Column("run_id", ID, nullable=False),
        sa.Column("series_id", ID, nullable=False),
        sa.Column("lane", sa.SmallInteger(), nullable=False),
        sa.Column("at", TIME, nullable=False),
        sa.Column("value", sa.Double(), nullable=False),
        sa.Column("stddev", sa.Double(), nullable=True),
        sa.Column("count", sa.Integer(), nullable=True),
        sa.Column("report_id", ID, nullable=True),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name="fk_points_run_id", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["series_id"], ["series.id"], name="fk_points_series_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", "series_id", name="pk_points"),
        sqlite_with_rowid=False,
    )
    op.create_index("ix_points_history", "points", ["series_id", "lane", "at", "run_id", "value"])
    op.create_table(
        "pooled_values",
        sa.Column("run_id", ID, nullable=False),
        sa.Column("series_id", ID, nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("report_id", ID, nullable=False),
        sa.Column("value", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name="fk_pooled_values_run_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", "series_id", "position", name="pk_pooled_values"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "reports",
        sa.Column("id", ID, nullable=False),
        sa.Column("run_id", ID, nullable=False),
        sa.Column("format", NAME, nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("upload_ids", JSON, nullable=False),
        sa.Column("params", JSON, nullable=False),
        sa.Column("files", JSON, nullable=False),
        sa.Column("measurements", sa.Integer(), nullable=False),
        sa.Column("checks", sa.Integer(), nullable=False),
        sa.Column("environment", JSON, nullable=False),
        sa.Column("warnings", JSON, nullable=False),
        sa.Column("notes", JSON, nullable=False),
        sa.Column("results", sa.LargeBinary(), nullable=False),
        sa.Column("detail", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name="fk_reports_run_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_reports"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_reports_run_id", "reports", ["run_id"])
    op.create_table(
        "series_params",
        sa.Column("series_id", ID, nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("name", NAME, nullable=False),
        sa.Column("value", NAME, nullable=False),
        sa.ForeignKeyConstraint(
            ["series_id"], ["series.id"], name="fk_series_params_series_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("series_id", "position", name="pk_series_params"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "uploads",
        sa.Column("id", ID, nullable=False),
        sa.Column("run_id", ID, nullable=False),
        sa.Column("identity", sa.LargeBinary(), nullable=False),
        sa.Column("fingerprint", sa.LargeBinary(), nullable=True),
        sa.Column("params", JSON, nullable=False),
        sa.Column("format", sa.Text(), nullable=True),
        sa.Column("options", JSON, nullable=False),
        sa.Column("claims", JSON, nullable=True),
        sa.Column("unread", JSON, nullable=False),
        sa.Column("notify", sa.Boolean(), nullable=False),
        sa.Column("sent_at", TIME, nullable=False),
        sa.Column("received_at", TIME, nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name="fk_uploads_run_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_uploads"),
        sa.UniqueConstraint("run_id", "identity", name="uq_uploads_run_id_identity"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_uploads_fingerprint", "uploads", ["fingerprint"])
    op.create_table(
        "attachments",
        sa.Column("report_id", ID, nullable=False),
        sa.Column("name", NAME, nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["report_id"], ["reports.id"], name="fk_attachments_report_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("report_id", "name", name="pk_attachments"),
    )
    op.create_table(
        "members",
        sa.Column("id", ID, nullable=False),
        sa.Column("alert_id", ID, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("series_id", ID, nullable=True),
        sa.Column("check_id", ID, nullable=True),
        sa.Column("change_id", ID, nullable=True),
        sa.Column("run_id", ID, nullable=True),
        sa.Column("previous_run_id", ID, nullable=True),
        sa.Column("at", TIME, nullable=False),
        sa.Column("hardware", NAME, nullable=False),
        sa.Column("label", sa.Text(), nullable=False),
        sa.Column("before", sa.Double(), nullable=True),
        sa.Column("after", sa.Double(), nullable=True),
        sa.Column("noise", sa.Double(), nullable=False),
        sa.Column("exact", sa.Boolean(), nullable=False),
        sa.Column("detail", JSON, nullable=False),
        sa.Column("is_live", sa.Boolean(), nullable=False),
        sa.Column("is_announced", sa.Boolean(), nullable=False),
        sa.Column("resolved_at", TIME, nullable=True),
        sa.ForeignKeyConstraint(
            ["alert_id"], ["alerts.id"], name="fk_members_alert_id", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["change_id"], ["changes.id"], name="fk_members_change_id", ondelete="SET NULL"
        ),
        sa.ForeignKeyConstraint(
            ["check_id"], ["checks.id"], name="fk_members_check_id", ondelete="SET NULL"
        ),
        sa.ForeignKeyConstraint(
            ["previous_run_id"], ["runs.id"], name="fk_members_previous_run_id", ondelete="SET NULL"
        ),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name="fk_members_run_id", ondelete="SET NULL"
        ),
        sa.ForeignKeyConstraint(
            ["series_id"], ["series.id"], name="fk_members_series_id", ondelete="SET NULL"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_members"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_members_alert_id", "members", ["alert_id"])
    op.create_index("ix_members_change_id", "members", ["change_id"])
    op.create_index("ix_members_check_id", "members", ["check_id"])
    op.create_index("ix_members_previous_run_id", "members", ["previous_run_id"])
    op.create_index("ix_members_resolved_at", "members", ["resolved_at"])
    op.create_index("ix_members_run_id", "members", ["run_id"])
    op.create_index("ix_members_series_id", "members", ["series_id"])
    op.create_table(
        "pending_joins",
        sa.Column("upload_id", ID, nullable=False),
        sa.Column("format", NAME, nullable=False),
        sa.Column("notify", sa.Boolean(), nullable=False),
        sa.Column("created_at", TIME, nullable=False),
        sa.ForeignKeyConstraint(
            ["upload_id"], ["uploads.id"], name="fk_pending_joins_upload_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("upload_id", "format", name="pk_pending_joins"),
    )
    op.create_table(
        "raw_files",
        sa.Column("upload_id", ID, nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("size_bytes", sa.BigInteger(), nullable=False),
        sa.Column("blob_id", ID, nullable=True),
        sa.ForeignKeyConstraint(
            ["blob_id"], ["blobs.id"], name="fk_raw_files_blob_id", ondelete="SET NULL"
        ),
        sa.ForeignKeyConstraint(
            ["upload_id"], ["uploads.id"], name="fk_raw_files_upload_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("upload_id", "position", name="pk_raw_files"),
    )
    op.create_index("ix_raw_files_blob_id", "raw_files", ["blob_id"])
