"""Scripted stand-ins for models. Each keeps the prompts it was sent, for tests to search."""

import hashlib
import math
import re
import threading
from typing import Any

from langchain_core.embeddings import Embeddings
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult


class Chat(BaseChatModel):
    """`script` is a reply, a list of replies (the last repeats), or a function of the prompt.

    A reply is text, an AIMessage, or an exception to raise. The prompt is all the messages joined.
    """

    script: Any
    model_name: str = "scripted"
    temperature: float | None = None
    max_tokens: int | None = None
    requests: Any = None

    def __init__(self, script, **settings):
        super().__init__(script=script, requests=[], **settings)

    @property
    def _llm_type(self):
        return "scripted"

    @property
    def prompts(self):
        return [request["prompt"] for request in self.requests]

    def _generate(self, messages, stop=None, run_manager=None, **kwargs):
        prompt = "\n".join(str(message.text) for message in messages)
        request = {
            "prompt": prompt,
            "messages": messages,
            "temperature": self.temperature,
            "sample": run_manager.metadata.get("sample", 0) if run_manager else 0,
            **kwargs,
        }
        self.requests.append(request)
        reply = self.script
        if isinstance(reply, list):
            reply = reply[min(len(self.requests), len(reply)) - 1]
        reply = reply(prompt) if callable(reply) else reply
        if isinstance(reply, Exception):
            raise reply
        message = (
            reply.model_copy() if isinstance(reply, AIMessage) else self._message(reply, request)
        )
        read = len(prompt.split())
        usage = {"input_tokens": read, "output_tokens": 1, "total_tokens": read + 1}
        message.usage_metadata = message.usage_metadata or usage
        return ChatResult(generations=[ChatGeneration(message=message)])

    def _message(self, reply, request):
        return AIMessage(reply)


class Scorer(Chat):
    """A judge with probabilities, asked one question a call, as the embedded one is.

    A reply to a question with options is a label, a bool, the probability of yes, or a mapping from
    labels to probabilities. A label that is not among the options is unreadable.
    """

    scores_options: bool = True

    def _message(self, reply, request):
        options = request.get("options")
        if not options:
            return AIMessage(str(reply))
        if isinstance(reply, bool):
            reply = "yes" if reply else "no"
        if isinstance(reply, float):
            reply = {"yes": reply, "no": 1 - reply}
        if not isinstance(reply, dict):
            if str(reply) not in options:
                return AIMessage(str(reply))
            reply = {o: 0.9 if o == str(reply) else 0.1 / max(1, len(options) - 1) for o in options}
        logprobs = {option: math.log(reply.get(option) or 1e-9) for option in options}
        return AIMessage(
            max(logprobs, key=logprobs.get), response_metadata={"option_logprobs": logprobs}
        )


class WordEmbeddings(Embeddings):
    """Texts are close when they share words."""

    def embed_documents(self, texts):
        return [self.embed_query(text) for text in texts]

    def embed_query(self, text):
        vector = [0.0] * 256
        for word in re.findall(r"\w+", text.lower()):
            vector[hashlib.sha256(word.encode()).digest()[0]] += 1
        return vector


class Sampler(Chat):
    """Its script is a function of the prompt and the sample's number. With `together`, a call goes on only
    when that many are under way at once."""

    draw: Any = None
    barrier: Any = None

    def __init__(self, script, together=1):
        super().__init__("", draw=script, barrier=threading.Barrier(together, timeout=10))

    def _message(self, reply, request):
        self.barrier.wait()
        reply = self.draw(request["prompt"], request["sample"])
        if isinstance(reply, Exception):
            raise reply
        return reply.model_copy() if isinstance(reply, AIMessage) else AIMessage(reply)
