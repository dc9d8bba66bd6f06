"""The calls to the helper model: what each cost, and its answer."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.create_table(
        "helper_calls",
        sa.Column("workspace", sa.Text, nullable=False),
        sa.Column("id", sa.String(32), nullable=False),
        sa.Column("at", sa.DateTime, nullable=False),
        sa.Column("agent", sa.Text, nullable=False),
        sa.Column("model", sa.Text, nullable=False),
        sa.Column("serving", sa.Boolean, nullable=False),
        sa.Column("kind", sa.String(16), nullable=False),
        sa.Column("digest", sa.String(32), nullable=False),
        sa.Column("answer", sa.Text),
        sa.Column("failed", sa.Boolean, nullable=False),
        sa.Column("input_tokens", sa.BigInteger, nullable=False),
        sa.Column("output_tokens", sa.BigInteger, nullable=False),
        sa.Column("seconds", sa.Float, nullable=False),
        sa.PrimaryKeyConstraint("workspace", "id", name="pk_helper_calls"),
    )
    op.create_index("ix_helper_calls_workspace_digest", "helper_calls", ["workspace", "digest"])
    op.create_index("ix_helper_calls_workspace_at", "helper_calls", ["workspace", "at"])
