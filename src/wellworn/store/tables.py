"""The tables. A change here needs a migration in migrations/versions, and `REVISION` set to it."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Float,
    ForeignKeyConstraint,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
    UniqueConstraint,
    false,
)

from wellworn.store.columns import AnyText, UtcTime

REVISION = "0011"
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
    Column("at", UtcTime, nullable=False),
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
    Column("created", UtcTime, nullable=False),
    Column("updated", UtcTime, nullable=False),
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


# A revoked token keeps its row, so that revoking the last one does not open the server to everyone.
tokens = Table(
    "tokens",
    metadata,
    Column("workspace", AnyText, primary_key=True),
    Column("id", String(16), primary_key=True),
    Column("name", AnyText, nullable=False),
    Column("role", String(16), nullable=False),
    Column("digest", String(64), nullable=False),  # SHA-256 of the token
    Column("session_digest", String(64), nullable=False),  # SHA-256 of what its cookies hold
    Column("created", UtcTime, nullable=False),
    Column("expires", UtcTime),
    Column("revoked", UtcTime),
)


runs = Table(
    "runs",
    metadata,
    Column("workspace", AnyText, primary_key=True),
    Column("id", AnyText, primary_key=True),
    Column("agent", AnyText, nullable=False),
    Column("routine", AnyText, nullable=False),
    Column("version", Integer),  # null for a routine that was run from its file
    Column("user_group", AnyText),
    Column("dry_run", Boolean, nullable=False),
    Column("queue", AnyText),  # the Temporal task queue whose workers run it
    Column("status", String(16), nullable=False),
    Column("halt", AnyText, nullable=False),  # JSON: why it stands still, with secrets masked
    Column("pending", AnyText),  # JSON: the write that was begun, and whose outcome the journal lacks
    Column("holder", AnyText),  # the lease
    Column("held_until", UtcTime),
    Column("started", UtcTime, nullable=False),
    Column("updated", UtcTime, nullable=False),
    Index(None, "workspace", "agent", "started"),
    Index(None, "workspace", "status"),
    Index(None, "workspace", "user_group"),
)

# JSON: entry 0 is what was ordered, and each later one a finished step.
run_journal = Table(
    "run_journal",
    metadata,
    Column("workspace", AnyText, primary_key=True),
    Column("run", AnyText, primary_key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("entry", AnyText, nullable=False),
    ForeignKeyConstraint(["workspace", "run"], ["runs.workspace", "runs.id"], ondelete="CASCADE"),
)


catalog_projects = Table(
    "catalog_projects",
    metadata,
    Column("workspace", AnyText, primary_key=True),
    Column("name", AnyText, primary_key=True),
    Column("file", AnyText, nullable=False),  # where it was added from, which its paths are relative to
    Column("text", AnyText, nullable=False),  # the YAML, as it was then
    Column("added", UtcTime, nullable=False),
)

# What the last `catalog check` found broken.
catalog_faults = Table(
    "catalog_faults",
    metadata,
    Column("workspace", AnyText, primary_key=True),
    Column("id", AnyText, primary_key=True),
    Column("reason", AnyText, nullable=False),
)

catalog_changes = Table(
    "catalog_changes",
    metadata,
    Column("workspace", AnyText, primary_key=True),
    Column("number", BigInteger, primary_key=True),
    Column("project", AnyText, nullable=False),
    Column("file", AnyText, nullable=False),  # its id
    Column("old_version", String(64)),  # null for a new file
    Column("new_version", String(64)),  # "gone" once deleted. Null, from earlier releases, voids those before
    Column("call", AnyText),  # JSON: how it was made
    Column("at", UtcTime, nullable=False),
    Column("outside", Boolean),  # whether it was made by other means than the catalog
    Index(None, "workspace", "project"),
)

# What was last seen of each file.
catalog_files = Table(
    "catalog_files",
    metadata,
    Column("workspace", AnyText, primary_key=True),
    Column("project", AnyText, primary_key=True),
    Column("file", AnyText, primary_key=True),  # its id; with a slash after it, a cover whose files are all here
    Column("version", String(64), nullable=False),
    Column("stamp", AnyText, nullable=False),  # its size and times
)

catalog_releases = Table(
    "catalog_releases",
    metadata,
    Column("workspace", AnyText, primary_key=True),
    Column("number", BigInteger, primary_key=True),
    Column("project", AnyText, nullable=False),
    Column("target", AnyText, nullable=False),  # its id
    Column("agent", AnyText, nullable=False),
    Column("through", BigInteger, nullable=False),  # the last change that it carried
    Column("absent", AnyText, nullable=False),  # JSON: the changes that the check did not find beforehand
    Column("verified", Boolean, nullable=False),
    Column("receipt", AnyText),  # JSON
    Index(None, "workspace", "project"),
)

catalog_gaps = Table(
    "catalog_gaps",
    metadata,
    Column("workspace", AnyText, primary_key=True),
    Column("number", BigInteger, primary_key=True),
    Column("need", AnyText, nullable=False),
    Column("place", AnyText, nullable=False),  # the id at which nothing fitted, or empty
    Column("wordings", AnyText, nullable=False),  # JSON: the latest other ways in which it was put
    Column("times", Integer, nullable=False),
    Column("first_at", UtcTime, nullable=False),
    Column("last_at", UtcTime, nullable=False),
    Column("closed_at", UtcTime),
    Column("note", AnyText, nullable=False),
)


SEARCH_PREFIX = "wellworn_search_"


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
    Column("at", UtcTime, nullable=False),
    Column("user_group", AnyText),
    Column("conversation", BigInteger),
    *_erased_with_its_conversation(),
)

# One row for each model call. `TrailLine` in recording/entries.py says what the columns hold.
trail = Table(
    "trail",
    metadata,
    Column("workspace", AnyText, primary_key=True),
    Column("number", BigInteger, primary_key=True),
    Column("at", UtcTime, nullable=False),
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

# `HelperCall` in helper/stored_calls.py says what the columns hold.
helper_calls = Table(
    "helper_calls",
    metadata,
    Column("workspace", AnyText, primary_key=True),
    Column("id", String(32), primary_key=True),
    Column("at", UtcTime, nullable=False),
    Column("agent", AnyText, nullable=False),
    Column("model", AnyText, nullable=False),
    Column("serving", Boolean, nullable=False),
    Column("kind", String(16), nullable=False),
    Column("digest", String(32), nullable=False),
    Column("answer", AnyText),
    Column("failed", Boolean, nullable=False),
    Column("input_tokens", BigInteger, nullable=False),
    Column("output_tokens", BigInteger, nullable=False),
    Column("seconds", Float, nullable=False),
    Index(None, "workspace", "digest"),
    Index(None, "workspace", "at"),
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
    Column("created", UtcTime, nullable=False),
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
    Column("at", UtcTime, nullable=False),
    Index(None, "workspace", "agent", "name", "version", "number"),
    Index(None, "workspace", "finding", "number"),
    *_erased_with_its_conversation(),
)


# Facts, sources and indexed turns.
#
# These tables are the truth, and are copied like any other. The search indexes over them are not: they differ between
# SQLite and PostgreSQL, belong to no migration and are not in `metadata`. `memory/search` builds them on first use and
# catches up with whatever rows it finds here, so a copy of the store needs only these tables and `counters`.


def is_search_index(table: str) -> bool:
    """Whether a table of the database is derived, so that it is neither copied nor compared."""
    return table.startswith(SEARCH_PREFIX)


# One row for each version. `status` and what follows it change; the text never does, unless it is declined.
facts = Table(
    "facts",
    metadata,
    Column("workspace", AnyText, primary_key=True),
    Column("number", BigInteger, primary_key=True),
    Column("scope", String(16), nullable=False),
    Column("agent", AnyText),
    Column("user_id", AnyText),
    Column("thread", AnyText),
    Column("place", String(32), nullable=False),  # the digest of the four above
    Column("text", AnyText, nullable=False),
    Column("wording", String(32), nullable=False),  # a digest that two spellings of one sentence share
    Column("gist", String(32), nullable=False),  # one that two wordings of it share, within its place
    Column("key", AnyText),  # as the writer gave it
    Column("slot", String(32)),  # the digest of the key
    Column("topic", String(32), nullable=False),  # the digest of what the text is about
    Column("kind", String(32), nullable=False),
    Column("version", Integer, nullable=False),
    Column("created", UtcTime, nullable=False),
    Column("valid_from", UtcTime),
    Column("valid_until", UtcTime),
    Column("status", String(16), nullable=False),
    Column("reason", AnyText, nullable=False),
    Column("confidence", Float, nullable=False),
    Column("replaced_by", BigInteger),
    Column("used", UtcTime, nullable=False),  # when it was last written or recalled, to the day
    Column("serial", BigInteger, nullable=False),  # of its latest change, for the search index to catch up by
    Index(None, "workspace", "gist"),
    Index(None, "workspace", "place", "slot"),
    Index(None, "workspace", "place", "topic"),
    Index(None, "workspace", "user_id"),
    Index(None, "workspace", "status", "number"),
    Index(None, "workspace", "replaced_by"),
    Index(None, "workspace", "serial"),
)


def _erased_with_its_fact() -> tuple[ForeignKeyConstraint, Index]:
    link = ForeignKeyConstraint(["workspace", "fact"], ["facts.workspace", "facts.number"], ondelete="CASCADE")
    return link, Index(None, "workspace", "fact", "number")


# Each time that a fact was stated.
fact_writes = Table(
    "fact_writes",
    metadata,
    Column("workspace", AnyText, primary_key=True),
    Column("number", BigInteger, primary_key=True),
    Column("fact", BigInteger, nullable=False),
    Column("at", UtcTime, nullable=False),
    Column("author", AnyText, nullable=False),
    Column("user_id", AnyText),  # whose memory it was written through, whatever the fact's scope
    Column("source", AnyText),
    Column("conversation", AnyText),
    Column("evidence", AnyText),
    Column("confidence", Float, nullable=False),
    Column("undone", UtcTime),
    Index(None, "workspace", "user_id"),
    Index(None, "workspace", "conversation"),
    *_erased_with_its_fact(),
)

# The status that a fact had from each moment on. The audit log has the same events without any user's words.
fact_changes = Table(
    "fact_changes",
    metadata,
    Column("workspace", AnyText, primary_key=True),
    Column("number", BigInteger, primary_key=True),
    Column("fact", BigInteger, nullable=False),
    Column("at", UtcTime, nullable=False),
    Column("actor", AnyText, nullable=False),
    Column("action", String(32), nullable=False),
    Column("status", String(16), nullable=False),
    Column("reason", AnyText, nullable=False),
    *_erased_with_its_fact(),
)

# Writes that are left to consolidation, and corrections that wait there to be seen again.
fact_queue = Table(
    "fact_queue",
    metadata,
    Column("workspace", AnyText, primary_key=True),
    Column("number", BigInteger, primary_key=True),
    Column("agent", AnyText, nullable=False),
    Column("user_id", AnyText),
    Column("thread", AnyText),
    Column("conversation", AnyText),
    Column("awaits", String(32)),  # the topic that another conversation must repeat, if any
    Column("at", UtcTime, nullable=False),
    Column("statement", AnyText, nullable=False),  # JSON
    Index(None, "workspace", "user_id"),
    Index(None, "workspace", "awaits"),
)

# How far consolidation has read each conversation of the history.
consolidated = Table(
    "consolidated",
    metadata,
    Column("workspace", AnyText, primary_key=True),
    Column("conversation", BigInteger, primary_key=True),
    Column("head", String(32), nullable=False),
    Column("messages", Integer, nullable=False),
    ForeignKeyConstraint(
        ["workspace", "conversation"], ["conversations.workspace", "conversations.number"], ondelete="CASCADE"
    ),
)

indexed_turns = Table(
    "indexed_turns",
    metadata,
    Column("workspace", AnyText, primary_key=True),
    Column("number", BigInteger, primary_key=True),
    Column("agent", AnyText, nullable=False),
    Column("user_id", AnyText),
    Column("place", String(32), nullable=False),  # the digest of the two above
    Column("sitting", BigInteger, nullable=False),  # one day of one conversation, by the number of its first turn
    Column("position", Integer, nullable=False),  # within that
    Column("digest", String(32), nullable=False),  # of this turn and all before it in its sitting
    Column("source", AnyText),
    Column("speaker", AnyText),
    Column("text", AnyText, nullable=False),
    Column("time", AnyText),  # as it was given
    Column("created", UtcTime, nullable=False),
    Index(None, "workspace", "place", "digest"),
    Index(None, "workspace", "place", "speaker"),
    Index(None, "workspace", "sitting", "position"),
    Index(None, "workspace", "user_id"),
)

sources = Table(
    "sources",
    metadata,
    Column("workspace", AnyText, primary_key=True),
    Column("name", AnyText, primary_key=True),
    Column("kind", String(16), nullable=False),
    Column("target", AnyText),  # a folder, a database's URL, or where a function is
    Column("query", AnyText),
    Column("owns", AnyText, nullable=False),  # JSON
    Column("description", AnyText, nullable=False),
)


def _erased_with_thread() -> ForeignKeyConstraint:
    return ForeignKeyConstraint(["workspace", "thread"], ["threads.workspace", "threads.number"], ondelete="CASCADE")


threads = Table(
    "threads",
    metadata,
    Column("workspace", AnyText, primary_key=True),
    Column("number", BigInteger, primary_key=True),
    Column("user_id", AnyText, nullable=False),  # empty for a thread that belongs to no user
    Column("agent", AnyText, nullable=False),
    Column("name", AnyText, nullable=False),
    Column("kind", String(16), nullable=False),  # who can continue it: "wellworn" or "langgraph"
    Column("latest", BigInteger, nullable=False),  # the last checkpoint number given out
    Column("created", UtcTime, nullable=False),
    Column("updated", UtcTime, nullable=False),
    Column("lifetime", Float),  # seconds from each use to `expires`
    Column("expires", UtcTime),
    Column("forked_from", AnyText),
    Column("forked_at", BigInteger),
    UniqueConstraint("workspace", "user_id", "agent", "name"),
    Index(None, "workspace", "expires"),
)

thread_checkpoints = Table(
    "thread_checkpoints",
    metadata,
    Column("workspace", AnyText, primary_key=True),
    Column("thread", BigInteger, primary_key=True),
    Column("number", BigInteger, primary_key=True),
    Column("parent", BigInteger),
    Column("at", UtcTime, nullable=False),
    Column("label", AnyText),
    Column("message_count", Integer, nullable=False),
    Column("parts", AnyText, nullable=False),  # JSON: name → [encoding, digest of a piece or null, version or null]
    Column("original", Boolean, nullable=False),  # whether a compaction was made of it
    Column("namespace", AnyText, nullable=False),  # this and the rest are a framework's own names
    Column("key", AnyText),
    Column("parent_key", AnyText),
    Column("run", AnyText),
    Index(None, "workspace", "thread", "namespace", "key"),
    Index(None, "workspace", "run"),
    _erased_with_thread(),
)

# What a framework's tasks have written since a checkpoint. A row may arrive before its checkpoint does.
thread_writes = Table(
    "thread_writes",
    metadata,
    Column("workspace", AnyText, primary_key=True),
    Column("thread", BigInteger, primary_key=True),
    Column("namespace", AnyText, primary_key=True),
    Column("key", AnyText, primary_key=True),
    Column("task", AnyText, primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("path", AnyText, nullable=False),
    Column("channel", AnyText, nullable=False),
    Column("encoding", AnyText, nullable=False),
    Column("digest", String(32), nullable=False),
    _erased_with_thread(),
)

# A value is a tree of pieces. A leaf's body is bytes of the value; a branch's is its children's 16-byte digests.
thread_pieces = Table(
    "thread_pieces",
    metadata,
    Column("workspace", AnyText, primary_key=True),
    Column("thread", BigInteger, primary_key=True),
    Column("digest", LargeBinary, primary_key=True),
    Column("branch", Boolean, nullable=False),
    Column("body", LargeBinary, nullable=False),
    _erased_with_thread(),
)

# The items of the LangGraph store.
graph_items = Table(
    "graph_items",
    metadata,
    Column("workspace", AnyText, primary_key=True),
    Column("user_id", AnyText, primary_key=True),  # who may see it; empty in the store that all users share
    Column("agent", AnyText, primary_key=True),
    Column("namespace", AnyText, primary_key=True),  # each label with a full stop after it
    Column("key", AnyText, primary_key=True),
    Column("owner", AnyText),  # with whom it is erased
    Column("value", AnyText, nullable=False),  # JSON
    Column("texts", AnyText, nullable=False),  # JSON: what a query is compared with
    Column("vectors", LargeBinary),  # one for each text, as little-endian 32-bit floats
    Column("created", UtcTime, nullable=False),
    Column("updated", UtcTime, nullable=False),
    Column("lifetime", Float),
    Column("expires", UtcTime),
    Index(None, "workspace", "owner"),
    Index(None, "workspace", "expires"),
)


def _of_a_version() -> ForeignKeyConstraint:
    key = ["workspace", "name", "version"]
    return ForeignKeyConstraint(key, [f"skill_versions.{column}" for column in key])


# A workspace's agents share the versions. The files of one never change.
skill_versions = Table(
    "skill_versions",
    metadata,
    Column("workspace", AnyText, primary_key=True),
    Column("name", AnyText, primary_key=True),
    Column("version", Integer, primary_key=True),
    Column("digest", String(32), nullable=False),  # of all its files
    Column("description", AnyText, nullable=False),
    Column("instructions", AnyText, nullable=False),
    Column("origin", String(16), nullable=False),
    Column("tests", Integer, nullable=False),
    Column("passed", Boolean),  # when its tests were last run
    Column("deprecated", AnyText),  # the reason, which may be empty
    Column("created", UtcTime, nullable=False),
)

skill_files = Table(
    "skill_files",
    metadata,
    Column("workspace", AnyText, primary_key=True),
    Column("name", AnyText, primary_key=True),
    Column("version", Integer, primary_key=True),
    Column("path", AnyText, primary_key=True),
    Column("content", LargeBinary, nullable=False),
    Column("executable", Boolean, nullable=False),
    _of_a_version(),
)

skill_choices = Table(
    "skill_choices",
    metadata,
    Column("workspace", AnyText, primary_key=True),
    Column("agent", AnyText, primary_key=True),
    Column("name", AnyText, primary_key=True),
    Column("version", Integer, nullable=False),
    Column("enabled", Boolean, nullable=False),
    Column("earlier", AnyText, nullable=False),  # JSON: the versions to roll back to, the latest last
    _of_a_version(),
)

# A use names no user. One that is tied to a conversation is erased with it.
skill_uses = Table(
    "skill_uses",
    metadata,
    Column("workspace", AnyText, primary_key=True),
    Column("number", BigInteger, primary_key=True),
    Column("agent", AnyText, nullable=False),
    Column("name", AnyText, nullable=False),
    Column("version", Integer, nullable=False),
    Column("success", Boolean),
    Column("reported", Boolean, nullable=False),  # by the application, as against found in the history
    Column("reference", String(32)),  # a digest of the id that the application gave the conversation
    Column("conversation", BigInteger),
    Column("at", UtcTime, nullable=False),
    _of_a_version(),
    ForeignKeyConstraint(
        ["workspace", "conversation"], ["conversations.workspace", "conversations.number"], ondelete="CASCADE"
    ),
    Index(None, "workspace", "conversation"),
    Index(None, "workspace", "agent", "name", "reference"),
)
