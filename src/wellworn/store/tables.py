"""The tables. A change here needs a migration in migrations/versions, and `REVISION` set to it."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Float,
    ForeignKeyConstraint,
    Index,
    Integer,
    MetaData,
    String,
    Table,
    UniqueConstraint,
    false,
)

from wellworn.store.columns import AnyText, Moment

REVISION = "0010"
VERSION_TABLE = "wellworn_version"

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(referred_table_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)

counters = Table(
    "counters",
    metadata,
    Column("workspace", AnyText, primary_key=True),
    Column("name", String(32), primary_key=True),
    Column("value", BigInteger, nullable=False),
)

# Single values that all replicas share, such as whether serving is switched off.
notes = Table(
    "notes",
    metadata,
    Column("workspace", AnyText, primary_key=True),
    Column("name", AnyText, primary_key=True),
    Column("value", AnyText, nullable=False),
)

audit_log = Table(
    "audit_log",
    metadata,
    Column("workspace", AnyText, primary_key=True),
    Column("number", BigInteger, primary_key=True),
    Column("at", Moment, nullable=False),
    Column("actor", AnyText, nullable=False),
    Column("action", String(64), nullable=False),
    Column("agent", AnyText),
    Column("subject", AnyText, nullable=False),
    Column("detail", AnyText, nullable=False),  # JSON
)

# A tree: `digest` covers the body and the parent's digest, so conversations share the rows of a common beginning.
messages = Table(
    "messages",
    metadata,
    Column("workspace", AnyText, primary_key=True),
    Column("digest", String(32), primary_key=True),
    Column("parent", String(32)),
    Column("body", AnyText, nullable=False),  # JSON, in the OpenAI chat shape
    Index(None, "workspace", "parent"),
)

tool_lists = Table(
    "tool_lists",
    metadata,
    Column("workspace", AnyText, primary_key=True),
    Column("digest", String(32), primary_key=True),
    Column("body", AnyText, nullable=False),  # JSON, in the OpenAI chat shape
)

conversations = Table(
    "conversations",
    metadata,
    Column("workspace", AnyText, primary_key=True),
    Column("number", BigInteger, primary_key=True),
    Column("agent", AnyText, nullable=False),
    Column("identity", String(32), nullable=False),  # equal for two imports of one conversation
    Column("head", String(32), nullable=False),  # the digest of its last message
    Column("tool_list", String(32)),
    Column("called", AnyText),  # JSON: the tools that it calls, where it lists none
    Column("given_id", AnyText),
    Column("user_group", AnyText),
    Column("success", Boolean),
    Column("model", AnyText),
    Column("extra", AnyText),  # JSON: fields that Wellworn does not know
    Column("created", Moment, nullable=False),
    Column("updated", Moment, nullable=False),
    Column("steps", AnyText),  # if it was recorded: a short hash for each message of the user's and each result
    Column("thread", String(32)),  # the digest of `steps`
    Column("ending", String(32)),  # if it was recorded: a digest of its agent, user, id and last turn
    UniqueConstraint("workspace", "agent", "identity"),
    Index(None, "workspace", "agent", "number"),
    ForeignKeyConstraint(["workspace", "head"], ["messages.workspace", "messages.digest"]),
    ForeignKeyConstraint(["workspace", "tool_list"], ["tool_lists.workspace", "tool_lists.digest"]),
    Index(None, "workspace", "head"),
    Index(None, "workspace", "thread", "user_group", "given_id", "updated"),
    Index(None, "workspace", "updated"),
    Index(None, "workspace", "user_group", "updated"),
    Index(None, "workspace", "given_id"),
    Index(None, "workspace", "ending", "updated"),
)


def _erased_with_its_conversation() -> tuple[ForeignKeyConstraint, Index]:
    key = ["conversations.workspace", "conversations.number"]
    link = ForeignKeyConstraint(["workspace", "conversation"], key, ondelete="CASCADE")
    return link, Index(None, "workspace", "conversation")


# The identities that an imported conversation had while it was shorter, so that the older file adds nothing either.
outgrown = Table(
    "outgrown",
    metadata,
    Column("workspace", AnyText, primary_key=True),
    Column("identity", String(32), primary_key=True),
    Column("conversation", BigInteger, primary_key=True),
    *_erased_with_its_conversation(),
)

served_replies = Table(
    "served_replies",
    metadata,
    Column("workspace", AnyText, primary_key=True),
    Column("digest", String(32), primary_key=True),  # of the reply and of what led to it
    Column("conversation", BigInteger, primary_key=True),
    *_erased_with_its_conversation(),
)

# Served turns that a later request may name by their id alone.
kept_turns = Table(
    "kept_turns",
    metadata,
    Column("workspace", AnyText, primary_key=True),
    Column("id", AnyText, primary_key=True),
    Column("data", AnyText, nullable=False),  # JSON
    Column("at", Moment, nullable=False),
    Column("user_group", AnyText),
    Column("conversation", BigInteger),
    *_erased_with_its_conversation(),
)

# One row for each model call. `Line` in recording/entries.py says what the columns hold.
trail = Table(
    "trail",
    metadata,
    Column("workspace", AnyText, primary_key=True),
    Column("number", BigInteger, primary_key=True),
    Column("at", Moment, nullable=False),
    Column("agent", AnyText, nullable=False),
    Column("user_group", AnyText),
    Column("conversation", BigInteger),
    Column("api", AnyText, nullable=False),
    Column("model", AnyText),
    Column("kind", String(16), nullable=False),
    Column("routine", AnyText),
    Column("reason", AnyText, nullable=False),
    Column("status", Integer, nullable=False),
    Column("seconds", Float, nullable=False),
    Column("request_size", BigInteger, nullable=False),
    Column("answer_size", BigInteger, nullable=False),
    Column("extra_size", Float, nullable=False),
    Column("worth", Float, nullable=False),
    Column("input_tokens", BigInteger),
    Column("output_tokens", BigInteger),
    Column("cached_tokens", BigInteger),
    Column("scope", String(32)),
    Column("written_tokens", BigInteger),
    Index(None, "workspace", "at"),
    Index(None, "workspace", "scope"),
    *_erased_with_its_conversation(),
)

# `text`, `guards` and `origin` never change. A version that is not current keeps the state that it would come back in.
routine_versions = Table(
    "routine_versions",
    metadata,
    Column("workspace", AnyText, primary_key=True),
    Column("agent", AnyText, primary_key=True),
    Column("name", AnyText, primary_key=True),
    Column("version", Integer, primary_key=True),
    Column("text", AnyText, nullable=False),  # YAML
    Column("guards", AnyText, nullable=False),  # JSON
    Column("origin", String(16), nullable=False),
    Column("learned_through", BigInteger, nullable=False),
    Column("proof", AnyText),  # JSON, without its disagreements
    Column("state", String(16), nullable=False),
    Column("decided_by", String(16)),
    Column("reason", AnyText, nullable=False),
    Column("replaced", Integer),  # the version that it first took over from: 0 for none, null if it never has
    Column("created", Moment, nullable=False),
    Column("baseline", AnyText),  # JSON: hashes of the tools and the prompt that it was learned with
    Column("lapse", String(16)),  # why it suspended itself, until a person promotes it
    Column("lapsed_through", BigInteger),  # the last conversation from before that
    Column("turns", BigInteger, nullable=False, server_default="0"),  # those that it was ready to serve
    Column("suspected", Boolean, nullable=False, server_default=false()),  # its latest spot checks hint at drift
    Column("witnesses", AnyText),  # JSON: the conversations in a row that have shown a change
)

_VERSION_KEY = ("workspace", "agent", "name", "version")

routines = Table(
    "routines",
    metadata,
    Column("workspace", AnyText, primary_key=True),
    Column("agent", AnyText, primary_key=True),
    Column("name", AnyText, primary_key=True),
    Column("version", Integer, nullable=False),  # the current one
    Column("pinned", Boolean, nullable=False),  # a person chose that version, so learning leaves it current
    ForeignKeyConstraint(_VERSION_KEY, [routine_versions.c[key] for key in _VERSION_KEY]),
)

disagreements = Table(
    "disagreements",
    metadata,
    Column("workspace", AnyText, primary_key=True),
    Column("agent", AnyText, primary_key=True),
    Column("name", AnyText, primary_key=True),
    Column("version", Integer, primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("conversation", BigInteger, nullable=False),
    Column("kind", AnyText, nullable=False),
    Column("after", AnyText, nullable=False),
    Column("routine_did", AnyText, nullable=False),
    Column("agent_did", AnyText, nullable=False),
    Column("failed", Boolean, nullable=False),
    ForeignKeyConstraint(_VERSION_KEY, [routine_versions.c[key] for key in _VERSION_KEY], ondelete="CASCADE"),
    ForeignKeyConstraint(
        ["workspace", "conversation"], ["conversations.workspace", "conversations.number"], ondelete="CASCADE"
    ),
    Index(None, "workspace", "conversation"),
)

# A turn that a routine would have served and the model took, and how the two compared.
checks = Table(
    "checks",
    metadata,
    Column("workspace", AnyText, primary_key=True),
    Column("number", BigInteger, primary_key=True),
    Column("agent", AnyText, nullable=False),
    Column("name", AnyText, nullable=False),
    Column("version", Integer, nullable=False),
    Column("conversation", BigInteger, nullable=False),
    Column("step", Integer, nullable=False),  # how many messages of the user's and results came before it
    Column("proposal", AnyText),  # JSON, for as long as the check is open
    Column("finding", String(16), nullable=False),  # open, agreed, disagreed or void
    Column("counts", Boolean, nullable=False),  # whether it goes into the test for drift
    Column("at", Moment, nullable=False),
    Index(None, "workspace", "agent", "name", "version", "number"),
    Index(None, "workspace", "finding", "number"),
    *_erased_with_its_conversation(),
)
