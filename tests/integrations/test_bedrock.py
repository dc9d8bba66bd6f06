"""Bedrock through Anthropic's SDK and through boto3."""

import json
from contextlib import closing

import anthropic
import pytest
from botocore.exceptions import ClientError, EventStreamError

from tests.integrations.test_matrix import LOOK_UP, STREAMED, answers, calling
from tests.support import provider_apis
from tests.support.provider import MODEL_TEXT
from tests.support.provider_sdks import CLAUDE_ON_BEDROCK, AnthropicTalk, BedrockTalk, ConverseTalk, boto_client
from tests.support.serving import SCHEMA, SERVED
from wellworn.providers.codec import TokenUsage

ASK = "Where is parcel P17?"
PROFILE = "arn:aws:bedrock:us-east-1:123456789012:application-inference-profile/abc"
BOTH = pytest.mark.parametrize("kind", [BedrockTalk, ConverseTalk])


class MantleTalk(AnthropicTalk):
    def connect(self, root):
        keys = {"aws_access_key": "id", "aws_secret_key": "key", "aws_region": "us-east-1"}
        return anthropic.AnthropicBedrockMantle(base_url=f"{root}/anthropic", **keys)


@STREAMED
@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (BedrockTalk, {}),
        (BedrockTalk, {"is_async": True, "model": PROFILE}),
        (MantleTalk, {}),
        (ConverseTalk, {}),
        (ConverseTalk, {"modelId": PROFILE, "inferenceConfig": {"temperature": 0}}),
    ],
)
def test_two_turns_are_served_and_the_third_is_forwarded_signed(root, wrapping, provider, loop, kind, options, stream):
    with kind(root, wrapping, stream=stream, **options) as talk:
        assert talk.say(ASK) == ("", [LOOK_UP])
        assert talk.give({"city": "Tromsø"}) == ("It is in Tromsø.", [])
        assert talk.say("Is it cold there?") == (MODEL_TEXT, [])
    (forwarded,) = provider.received
    assert forwarded.headers["Authorization"].startswith("AWS4-HMAC-SHA256 Credential=id/")
    recorded = [(answer.turn.text, answer.complete) for answer in answers(loop, 3)]
    assert recorded == [("", True), ("It is in Tromsø.", True), (MODEL_TEXT, True)]


@BOTH
@STREAMED
def test_the_models_calls_are_recorded_as_they_come_back(root, wrapping, provider, loop, kind, stream):
    provider.reply, provider.piece_size = calling("P1", "P2") | {"content": "Wait."}, 7
    with kind(root, wrapping, stream=stream) as talk:
        talk.say("Compare my parcels.")
        talk.give({"city": "Bergen"})
    answer, conversation = answers(loop, 2)[0], loop.observed_calls[1].call.conversation
    assert [call.arguments for call in answer.turn.calls] == [{"parcel_id": "P1"}, {"parcel_id": "P2"}]
    assert (answer.turn, answer.usage) == (conversation.messages[2], TokenUsage(31, 7, 20, 5))
    assert (conversation.model, conversation.messages[3].text) == (CLAUDE_ON_BEDROCK, '{"city": "Bergen"}')


@pytest.mark.parametrize(
    "parameters",
    [
        {"guardrailConfig": {"guardrailIdentifier": "abc", "guardrailVersion": "1"}},
        {"additionalModelRequestFields": {"thinking": {"type": "enabled", "budget_tokens": 1024}}},
        {"additionalModelRequestFields": {"reasoningConfig": {"type": "enabled"}}},
        {"inferenceConfig": {"maxTokens": 2}},
        {"inferenceConfig": {"stopSequences": ["P17"]}},
        {"modelId": "arn:aws:bedrock:us-east-1:123456789012:prompt/ABCDEFGHIJ"},
    ],
)
def test_what_a_served_call_would_not_honour_is_forwarded(root, wrapping, parameters):
    with ConverseTalk(root, wrapping, **parameters) as talk:
        assert talk.say(ASK) == (MODEL_TEXT, [])


def test_invoke_model_is_served_unless_a_guardrail_checks_it(root, wrapping, loop):
    request = {"anthropic_version": "bedrock-2023-05-31", "messages": [{"role": "user", "content": ASK}]}
    request |= {"max_tokens": 99, "tools": [{"name": "get_parcel", "input_schema": SCHEMA}]}
    asked = {"modelId": CLAUDE_ON_BEDROCK, "body": json.dumps(request)}
    with closing(wrapping(boto_client(root))) as client:
        served = client.invoke_model(**asked)
        checked = client.invoke_model(**asked, guardrailIdentifier="abc", guardrailVersion="1")
    assert served["ResponseMetadata"]["HTTPHeaders"]["x-wellworn"] == SERVED
    assert json.load(served["body"])["content"][0]["input"] == {"parcel_id": "P17"}
    assert json.load(checked["body"])["content"][0]["text"] == answers(loop, 2)[1].turn.text == MODEL_TEXT


def test_another_makers_model_passes_through_invoke_model_unrecorded(root, wrapping, provider, loop):
    provider.script = lambda handler: handler.send_json({"embedding": [1]})
    with closing(wrapping(boto_client(root))) as client:
        answer = client.invoke_model(modelId="amazon.titan-embed-text-v2:0", body=b'{"inputText": "a"}')
        assert (json.load(answer["body"]), loop.observed_calls) == ({"embedding": [1]}, [])


def test_the_original_is_left_as_it_was_and_a_second_wrap_replaces_the_first(root, wrapping, loop):
    with ConverseTalk(root, lambda client: wrapping(wrapping(client))) as talk:
        talk.say("Hello")
        assert type(talk.client) is type(talk.original)
        talk.client = talk.original
        assert (talk.say(ASK), len(loop.observed_calls)) == ((MODEL_TEXT, []), 1)


def test_errors_reach_the_caller_and_make_no_complete_answer(root, wrapping, provider, loop):
    events = [("contentBlockDelta", {"contentBlockIndex": 0, "delta": {"text": "Hi"}})]
    events += [("messageStop", {"stopReason": "end_turn"}), ("throttlingException", {"message": "Slow down"})]
    provider.script = lambda handler: handler.send_stream(*provider_apis.frames(events))
    with ConverseTalk(root, wrapping, stream=True) as talk:
        with pytest.raises(EventStreamError, match="Slow down"):
            talk.say("Hello")
        provider.script = None
        with pytest.raises(ClientError):
            talk.say("The roles no longer alternate.")
    assert [answer.complete for answer in answers(loop, 2)] == [False, False]


def test_a_client_of_another_service_is_refused(root, wrapping):
    with closing(boto_client(root, "sts")) as client, pytest.raises(TypeError, match="bedrock-runtime"):
        wrapping(client)
