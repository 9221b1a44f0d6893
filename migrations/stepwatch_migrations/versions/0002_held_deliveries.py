"""Remember until when a receiver asked to be left alone."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("deliveries", sa.Column("held_until", sa.BigInteger(), nullable=True))
