import tracemalloc

from wellworn.serving.calls import MAX_COPY, Tee

EVENT = b'data: {"id": "chatcmpl-1", "object": "chat.completion.chunk", "choices": [{"delta": {"content": "%d"}}]}\n\n'


def test_gives_the_exact_copy_once_and_holds_it_in_a_fraction_of_its_size():
    copies, pieces = [], [EVENT % at for at in range(10_000)]
    tee = Tee(copies.append)
    tracemalloc.start()
    for piece in pieces:
        tee.add(piece)
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    tee.close()
    tee.close()
    assert copies == [b"".join(pieces)]
    assert held < len(copies[0]) / 5


def test_keeps_nothing_of_a_body_past_the_limit():
    copies = []
    tee = Tee(copies.append)
    for piece in (b"first", bytes(MAX_COPY), b"last"):
        tee.add(piece)
    tee.close()
    assert copies == [b""]
