"""In the trail: the block that a call was made in, and what it wrote to the provider's cache."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("trail", sa.Column("scope", sa.String(32)))
    op.add_column("trail", sa.Column("written_tokens", sa.BigInteger))
    op.create_index("ix_trail_workspace_scope", "trail", ["workspace", "scope"])
