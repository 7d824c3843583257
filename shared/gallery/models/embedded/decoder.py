"""The embedded writer's engine: a Llama-style chat model on OpenVINO GenAI."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jsonschema import Draft202012Validator

from gallery.models.embedded.batching import BLOCK, Batcher, Request
from gallery.models.embedded.engine import (
    CONTEXTS,
    Decoding,
    Engine,
    Grammar,
    Prompt,
    Turns,
    cores,
    settings_of,
)
from gallery.models.embedded.openvino_runtime import genai
from pickers import SetupError

CACHED_TOKENS = 2 * CONTEXTS["llama"]  # 1.8 GB for the default writer, taken only as it fills
STEP_TOKENS = 128  # a long prompt is read in parts, so that other replies keep moving
Tags = genai.StructuredOutputConfig


class Decoder(Engine):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        config = settings_of(folder, "config.json")
        self.context = min(CONTEXTS["llama"], config["max_position_embeddings"])
        self.ends = set(map(int, np.ravel(config["eos_token_id"])))
        settings = settings_of(folder, "tokenizer_config.json")
        file = folder / "source/chat_template.jinja"
        template = file.read_text("utf-8") if file.exists() else settings.get("chat_template")
        if not isinstance(template, str):
            raise SetupError("This model has no chat template. Name an instruction-tuned one.")
        jinja = ImmutableSandboxedEnvironment(trim_blocks=True, lstrip_blocks=True)
        marks = {name: settings.get(name) or "" for name in ("bos_token", "eos_token")}
        self.template = jinja.from_string(template, marks)
        self.batcher = Batcher(lambda: _pipeline(folder), CACHED_TOKENS)

    def prompt(self, turns: Turns, start: str = "") -> Prompt:
        """The template is rendered around placeholders, so no message can forge a turn."""
        messages = [{"role": role, "content": "\0"} for role, _ in turns]
        frames = self.template.render(messages=messages, add_generation_prompt=True).split("\0")
        tokens: list[str] = []
        for frame, (_, text) in zip(frames, turns, strict=False):
            tokens += self.pieces(frame, trusted=True) + self.pieces(text)
        return Prompt(tokens + self.pieces(frames[-1], trusted=True) + self.pieces(start))

    def _submit(self, prompt: Prompt, limit: int, tags: Any = None, **settings: Any) -> Request:
        room = max(1, self.context - len(prompt.tokens))
        config = genai.GenerationConfig(max_new_tokens=min(limit, room), **settings)
        config.stop_token_ids = self.ends
        config.set_eos_token_id(max(self.ends))
        if tags is not None:
            config.structured_output_config = Tags(structural_tags_config=tags)
        ids: Any = [self.tokenizer.token_to_id(token) for token in prompt.tokens]
        return self.batcher.submit(ids, config)

    def _decode(self, prompt: Prompt, decoding: Decoding, watch: Callable[[int], bool]) -> bool:
        sampling = {"do_sample": True, "temperature": decoding.temperature, "top_k": 50}
        settings = sampling | {"rng_seed": decoding.seed} if decoding.temperature else {}
        tags = decoding.grammar and _tags(decoding.grammar)
        request = self._submit(prompt, decoding.max_tokens, tags, **settings)
        try:
            tokens = (token for output in request for token in output.generated_ids)
            return any(watch(token) or token in self.ends for token in tokens)
        finally:
            request.is_dropped = True

    def _likelihoods(self, prompt: Prompt, options: Sequence[str]) -> list[float]:
        """Each option as it is written, or with a capital."""
        spellings = [sorted({option, option[:1].upper() + option[1:]}) for option in options]
        asked = [[self._forcing(prompt, text) for text in each] for each in spellings]
        return [
            np.logaddexp.reduce([sum(map(_logprob, steps)) for steps in each]) for each in asked
        ]

    def _forcing(self, prompt: Prompt, text: str) -> list[Request]:
        """A request for each token, after those before it. Left to itself, a grammar splits words oddly.

        The engine reports a probability from before the grammar's mask. It is that of a shorter token
        with the same opening, if one is likelier, so an unlikely option can be overrated.
        """
        tokens, requests = self.pieces(text), []
        for done, token in enumerate(tokens):
            number: Any = self.tokenizer.token_to_id(token)
            if "\ufffd" not in (piece := self.tokenizer.decode([number])):
                so_far = Prompt(prompt.tokens + tokens[:done])
                requests.append(self._submit(so_far, 1, Tags.ConstString(piece), logprobs=1))
        return requests


def _logprob(request: Request) -> float:
    return float(sum(logprob for output in request for logprob in output.generated_log_probs))


def _tags(grammar: Grammar) -> Any:
    if grammar.schema is None:
        return Tags.Regex(r"[^<\[{][^<]*")
    # A schema that the engine rejects would fail every reply that is being written beside this one.
    Draft202012Validator.check_schema(grammar.schema)
    content = Tags.JSONSchema(json.dumps(grammar.schema))
    if not grammar.opening:
        return content
    marked = Tags.Tag(grammar.opening, content, grammar.closing)
    if not grammar.optional:
        return marked
    return Tags.TriggeredTags([grammar.opening], [marked], stop_after_first=True)


def _pipeline(folder: Path) -> Any:
    scheduling = genai.SchedulerConfig()
    scheduling.enable_prefix_caching = True
    scheduling.num_kv_blocks = CACHED_TOKENS // BLOCK
    scheduling.max_num_batched_tokens = STEP_TOKENS
    settings = {
        "INFERENCE_NUM_THREADS": cores(),
        "ENABLE_CPU_PINNING": False,
        # A processor that has 16-bit floats would use them. They round each position past 256, and
        # the model then drops and repeats what it copies.
        "INFERENCE_PRECISION_HINT": "f32",
        "DYNAMIC_QUANTIZATION_GROUP_SIZE": 128,  # larger groups are no faster, and less exact
    }
    return genai.ContinuousBatchingPipeline(folder, scheduling, "CPU", settings)
