"""The turn that a recorded conversation ends in, by which a trimmed request finds it."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column("conversations", sa.Column("ending", sa.String(32)))
    op.create_index("ix_conversations_workspace_ending_updated", "conversations", ["workspace", "ending", "updated"])
