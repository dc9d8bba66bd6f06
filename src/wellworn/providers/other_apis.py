"""The APIs for turns that have no codec. Their calls are known as such, so that the user can be told."""

from wellworn.messages.model import Json
from wellworn.providers.chat import ChatCompletions
from wellworn.providers.codec import NO_ANSWER, Answer, Harmless, ModelCall
from wellworn.providers.fields import WireError

NO_CODEC = WireError("the API", "is not one that Wellworn reads")


class OtherApis(ChatCompletions):
    """Gemini's Interactions, and Ollama's own chat."""

    name = "other"

    def matches(self, method: str, path: str) -> bool:
        return method == "POST" and path.endswith(("/interactions", "/api/chat"))

    def read(self, path: str, request: Json, query: str = "", harmless: Harmless = frozenset()) -> ModelCall:
        raise WireError(*NO_CODEC.args)

    def read_answer(self, content_type: str, content: bytes) -> Answer:
        return NO_ANSWER
