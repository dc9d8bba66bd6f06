from wellworn.messages.model import Assistant, Conversation, User
from wellworn.proving.sampling import LONGEST_CONVERSATION, sample


def history(count, turns=1):
    return [(number, Conversation((User("Hi"), Assistant("Hello")) * turns)) for number in range(1, count + 1)]


def test_a_history_that_fits_is_taken_whole():
    assert sample(history(50), most=100) == (history(50), 50)


def test_a_long_history_gives_its_latest_conversations_and_some_from_all_over():
    taken, count = sample(history(5000), most=400)
    numbers = [number for number, _ in taken]
    assert (count, numbers[-100:]) == (5000, list(range(4901, 5001)))
    assert len(numbers) <= 200
    assert numbers == sorted(numbers)
    assert {number // 1000 for number in numbers[:-100]} == {0, 1, 2, 3, 4}


def test_only_the_start_of_a_very_long_conversation_is_taken():
    [(_, conversation)], _ = sample(history(1, turns=500))
    assert len(conversation.messages) == LONGEST_CONVERSATION
