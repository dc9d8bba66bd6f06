import pytest

from tests.support.boats import visits
from tests.support.histories import write_history
from wellworn.history.history import History
from wellworn.library.library import Library


@pytest.fixture
def library(store, tmp_path):
    History(store, "default").import_files([write_history(tmp_path / "boats.jsonl", visits())])
    return Library(store)
