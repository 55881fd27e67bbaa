"""The first tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "holders",
        sa.Column("id", sa.String(length=32), nullable=False),
        sa.Column("host", sa.Text(), nullable=False),
        sa.Column("lock_path", sa.Text(), nullable=True),
        sa.Column("expires_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "marks",
        sa.Column("name", sa.String(length=200), nullable=False),
        sa.Column("value", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "saves",
        sa.Column("id", ID, nullable=False),
        sa.Column("intent", sa.String(length=64), nullable=False),
        sa.Column("app", sa.Text(), nullable=False),
        sa.Column("workflow", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("state", sa.String(length=16), nullable=False),
        sa.Column("holder", sa.String(length=32), nullable=True),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("round", sa.Integer(), nullable=False),
        sa.Column("key", sa.String(length=64), nullable=True),
        sa.Column("fingerprint", sa.JSON(), nullable=False),
        sa.Column("origin", sa.JSON(), nullable=False),
        sa.Column("verdict", sa.String(length=16), nullable=True),
        sa.Column("reason", sa.String(length=32), nullable=True),
        sa.Column("message", sa.Text(), nullable=True),
        sa.Column("halt", sa.String(length=16), nullable=True),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("updated_at", sa.Double(), nullable=False),
        sa.Column("baseline_at", sa.Double(), nullable=True),
        sa.Column("dispatched_at", sa.Double(), nullable=True),
        sa.Column("confirmed_at", sa.Double(), nullable=True),
        sa.Column("inputs", sa.JSON(), nullable=True),
        sa.Column("kept", sa.JSON(), nullable=True),
        sa.Column("record_ids", sa.JSON(), nullable=True),
        sa.Column("leniency", sa.JSON(), nullable=True),
        sa.Column("words", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("intent"),
    )
    op.create_index(op.f("ix_saves_state"), "saves", ["state"], unique=False)
    op.create_index(op.f("ix_saves_updated_at"), "saves", ["updated_at"], unique=False)
    op.create_table(
        "checks",
        sa.Column("save", ID, nullable=False),
        sa.Column("position", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("collection", sa.String(length=32), nullable=False),
        sa.Column("active_until", sa.Double(), nullable=False),
        sa.Column("target", sa.Text(), nullable=True),
        sa.Column("expectation", sa.JSON(), nullable=False),
        sa.Column("baseline", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["save"],
            ["saves.id"],
        ),
        sa.PrimaryKeyConstraint("save", "position"),
    )
    op.create_index("ix_checks_active", "checks", ["collection", "active_until"], unique=False)
    op.create_index("ix_checks_target", "checks", ["collection", "target"], unique=False)
    op.create_table(
        "history",
        sa.Column("id", ID, nullable=False),
        sa.Column("save", ID, nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("kind", sa.String(length=32), nullable=False),
        sa.Column("facts", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["save"],
            ["saves.id"],
        ),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(op.f("ix_history_save"), "history", ["save"], unique=False)
    op.create_table(
        "holds",
        sa.Column("scope", sa.String(length=32), nullable=False),
        sa.Column("save", ID, nullable=False),
        sa.Column("only_creates", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["save"],
            ["saves.id"],
        ),
        sa.PrimaryKeyConstraint("scope", "save"),
    )
    op.create_index(op.f("ix_holds_save"), "holds", ["save"], unique=False)
    op.create_table(
        "records",
        sa.Column("collection", sa.String(length=32), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("save", ID, nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["save"],
            ["saves.id"],
        ),
        sa.PrimaryKeyConstraint("collection", "key"),
    )
    op.create_index(op.f("ix_records_save"), "records", ["save"], unique=False)
    op.create_table(
        "details",
        sa.Column("note", ID, autoincrement=False, nullable=False),
        sa.Column("values", sa.JSON(), nullable=True),
        sa.Column("screenshot", sa.LargeBinary(), nullable=True),
        sa.ForeignKeyConstraint(
            ["note"],
            ["history.id"],
        ),
        sa.PrimaryKeyConstraint("note"),
    )
    op.create_table(
        "halts",
        sa.Column("id", sa.String(length=16), nullable=False),
        sa.Column("save", ID, nullable=False),
        sa.Column("note", ID, nullable=False),
        sa.Column("reason", sa.String(length=32), nullable=False),
        sa.Column("message", sa.Text(), nullable=False),
        sa.Column("signature", sa.String(length=32), nullable=False),
        sa.Column("choices", sa.JSON(), nullable=False),
        sa.Column("opened_at", sa.Double(), nullable=False),
        sa.Column("closed_at", sa.Double(), nullable=True),
        sa.Column("decision", sa.String(length=32), nullable=True),
        sa.Column("review_run", sa.String(length=36), nullable=True),
        sa.ForeignKeyConstraint(
            ["note"],
            ["history.id"],
        ),
        sa.ForeignKeyConstraint(
            ["save"],
            ["saves.id"],
        ),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(op.f("ix_halts_closed_at"), "halts", ["closed_at"], unique=False)
    op.create_index(op.f("ix_halts_save"), "halts", ["save"], unique=False)
    _keep_history_append_only()


def _keep_history_append_only() -> None:
    refusal = "'a receipt is only ever appended to'"
    if op.get_bind().dialect.name == "sqlite":
        for verb in ("update", "delete"):
            op.execute(
                f"create trigger history_no_{verb} before {verb} on history "
                f"begin select raise(abort, {refusal}); end"
            )
    else:
        op.execute(
            "create or replace function history_is_append_only() returns trigger "
            f"language plpgsql as $$ begin raise exception {refusal}; end $$"
        )
        op.execute(
            "create trigger history_no_change before update or delete on history "
            "for each row execute function history_is_append_only()"
        )
