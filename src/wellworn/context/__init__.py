"""Context: what an agent should see now, from every kind of memory, within a token budget."""

from wellworn.context.assembly import assemble
from wellworn.context.views import Context, Item

__all__ = ["Context", "Item", "assemble"]
