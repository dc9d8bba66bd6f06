"""Values of any encoding, stored so that saving nearly the same bytes again adds only what differs.

A value is cut where its own content says so, which makes an edit move no cut but those beside it. The pieces are the
leaves of a hash tree whose branches are cut the same way. Reading only joins leaves, so the cutting may change freely.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from hashlib import sha256

from sqlalchemy import Connection, delete, func, insert, select

from wellworn.errors import ThreadError
from wellworn.store import bulk
from wellworn.store.tables import thread_pieces

LARGEST = 64 * 2**20

_DIGEST = 16
_SHORTEST, _LONGEST = 256, 2048
_BITS = bytes(sha256(bytes([byte])).digest()[0] & 1 for byte in range(256))
_CUT = bytes([1, 1, 0, 1, 0, 0, 1, 0])  # once in 256 bytes, on average


@dataclass(frozen=True, slots=True)
class PieceTree:
    """A value in pieces. Build it before taking the write lock."""

    root: bytes
    pieces: dict[bytes, tuple[bool, bytes]]
    """Whether each is a branch, and its body."""


def cut(data: bytes) -> PieceTree:
    if len(data) > LARGEST:
        raise ThreadError(
            f"A checkpoint cannot hold a value of {len(data):,} bytes; the limit is {LARGEST:,}. "
            "Compact the thread, or keep large files elsewhere and save their names."
        )
    pieces: dict[bytes, tuple[bool, bytes]] = {}

    def add(branch: bool, body: bytes) -> bytes:
        digest = sha256((b"\1" if branch else b"\0") + body).digest()[:_DIGEST]
        pieces[digest] = branch, body
        return digest

    level = [add(False, body) for body in _leaves(bytes(data))]
    while len(level) > 1:
        level = [add(True, body) for body in _branches(level)]
    return PieceTree(level[0], pieces)


def _leaves(data: bytes) -> Iterator[bytes]:
    bits, start = data.translate(_BITS), 0
    while True:
        found = bits.find(_CUT, start + _SHORTEST, start + _LONGEST)
        end = start + _LONGEST if found < 0 else found
        yield data[start:end]
        if end >= len(data):
            return
        start = end


def _branches(digests: list[bytes]) -> Iterator[bytes]:
    start = 0
    for end, digest in enumerate(digests, 1):
        if (end - start >= 4 and digest[0] < 32) or end - start == 32 or end == len(digests):
            yield b"".join(digests[start:end])
            start = end


def _children(body: bytes) -> list[bytes]:
    return [body[start : start + _DIGEST] for start in range(0, len(body), _DIGEST)]


class Pieces:
    """The pieces of one thread. No two threads share one, so deleting a thread leaves nothing of it."""

    def __init__(self, connection: Connection, workspace: str, thread: int) -> None:
        self._connection = connection
        self._key = {"workspace": workspace, "thread": thread}
        self._mine = (thread_pieces.c.workspace == workspace) & (thread_pieces.c.thread == thread)

    def put(self, trees: Collection[PieceTree]) -> None:
        """A branch that is stored has all its pieces stored, so only the paths to new leaves are looked at."""
        pieces = {digest: piece for tree in trees for digest, piece in tree.pieces.items()}
        new: dict[bytes, tuple[bool, bytes]] = {}
        level = {tree.root for tree in trees}
        while level:
            for batch in bulk.in_parts(level):
                stored = select(thread_pieces.c.digest).where(self._mine, thread_pieces.c.digest.in_(batch))
                level.difference_update(self._connection.scalars(stored).all())
            new |= {digest: pieces[digest] for digest in level}
            level = {child for one in level if pieces[one][0] for child in _children(pieces[one][1])} - new.keys()
        if new:
            rows = [{**self._key, "digest": key, "branch": branch, "body": body} for key, (branch, body) in new.items()]
            self._connection.execute(insert(thread_pieces), rows)

    def get(self, digests: Sequence[str]) -> list[bytes]:
        """The values with these roots."""
        column = thread_pieces.c
        roots = [bytes.fromhex(digest) for digest in digests]
        leaves: dict[bytes, bytes] = {}
        branches: dict[bytes, list[bytes]] = {}
        level = set(roots)
        while level:
            below: set[bytes] = set()
            for batch in bulk.in_parts(level):
                query = select(column.digest, column.branch, column.body).where(self._mine, column.digest.in_(batch))
                rows = self._connection.execute(query).all()
                if len(rows) < len(batch):
                    raise ThreadError("Part of a checkpoint is missing from the store. Restore it from a backup.")
                for digest, branch, body in rows:
                    if branch:
                        branches[digest] = _children(body)
                        below.update(branches[digest])
                    else:
                        leaves[digest] = body
            level = {digest for digest in below if digest not in leaves and digest not in branches}

        def joined(digest: bytes) -> bytes:
            return leaves[digest] if digest in leaves else b"".join(map(joined, branches[digest]))

        return [joined(root) for root in roots]

    def keep_only(self, digests: Iterable[str]) -> int:
        """Delete the pieces that are in none of these values, and return their bytes."""
        column = thread_pieces.c
        every = select(column.digest, func.length(column.body).label("size")).where(self._mine)
        unused = {row.digest: row.size for row in self._connection.execute(every)}
        total = sum(unused.values())
        inner = select(column.digest, column.body).where(self._mine, column.branch)
        branches = {row.digest: row.body for row in self._connection.execute(inner)}
        waiting = [bytes.fromhex(digest) for digest in digests]
        while waiting:
            digest = waiting.pop()
            if unused.pop(digest, None) is not None and digest in branches:
                waiting += _children(branches[digest])
        for batch in bulk.in_parts(unused):
            self._connection.execute(delete(thread_pieces).where(self._mine, column.digest.in_(batch)))
        freed = sum(unused.values())
        if total / 10 < freed < total and total - freed <= LARGEST and self._connection.dialect.name == "sqlite":
            self._repack()
        return freed

    def _repack(self) -> None:
        """Unused pieces lay between used ones, and SQLite frees only whole pages."""
        rows = [dict(row) for row in self._connection.execute(select(thread_pieces).where(self._mine)).mappings()]
        self._connection.execute(delete(thread_pieces).where(self._mine))
        self._connection.execute(insert(thread_pieces), rows)
