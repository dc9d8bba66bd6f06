import pytest
from sqlalchemy import select

from wellworn.access.tokens import AccessTokens
from wellworn.library import switch
from wellworn.memory.forgetting import forget
from wellworn.memory.memory import Memory
from wellworn.memory.review import FactReview
from wellworn.runs.runs import Runs
from wellworn.store.tables import audit_log


@pytest.mark.parametrize("has_token", [False, True])
def test_forgetting_a_user_leaves_the_entries_of_a_reviewer_with_that_name(store, tmp_path, has_token):
    if has_token:
        AccessTokens(store).create("rita", "reviewer", by="root")
    (file := tmp_path / "ask.yaml").write_text("routine: ask\nsteps: [confirm: Go on]")
    for user in ("bob", "rita"):
        Runs(store).answer(Runs(store).start(file, user=user, id=f"of-{user}").id, "yes", by="rita")
    switch.turn(store, False, by="rita")
    FactReview(store).approve(
        Memory(store, user="bob").remember("Has gout", kind="health", force=True).fact.id, by="rita"
    )
    forget(store, "rita", by="root")
    with store.read() as connection:
        kept = connection.scalars(select(audit_log.c.subject).where(audit_log.c.actor == "rita")).all()
    assert sorted(kept) == ["fact 1", "of-bob", *["of-rita"] * has_token, "serving"]
