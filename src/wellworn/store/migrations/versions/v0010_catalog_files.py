"""What the catalog last saw of each file, so that it can tell what was changed by other means."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.create_table(
        "catalog_files",
        sa.Column("workspace", sa.Text, nullable=False),
        sa.Column("project", sa.Text, nullable=False),
        sa.Column("file", sa.Text, nullable=False),
        sa.Column("version", sa.String(64), nullable=False),
        sa.Column("stamp", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("workspace", "project", "file", name="pk_catalog_files"),
    )
    op.add_column("catalog_changes", sa.Column("outside", sa.Boolean))
