"""What the gallery's chat models share: tools and schemas travel as plain data in the request."""

from collections.abc import Sequence
from typing import Any

from langchain_core.exceptions import OutputParserException
from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.messages import AIMessage
from langchain_core.runnables import Runnable
from langchain_core.utils.function_calling import convert_to_json_schema, convert_to_openai_tool
from pydantic import BaseModel

from pickers import replies


class PlainChat(BaseChatModel):
    model_name: str
    temperature: float | None = None
    max_tokens: int | None = None
    scores_options: bool = False

    @property
    def _llm_type(self) -> str:
        return "picker-gallery"

    @property
    def _identifying_params(self) -> dict[str, Any]:
        """What callbacks are told of a call, and what LangChain's own cache tells models apart by."""
        names = ("model_name", "temperature", "max_tokens", "scores_options")
        return {name: getattr(self, name) for name in names}

    def bind_tools(
        self, tools: Sequence[Any], *, tool_choice: Any = None, **kwargs: Any
    ) -> Runnable[LanguageModelInput, AIMessage]:
        offered = [convert_to_openai_tool(tool) for tool in tools]
        return self.bind(tools=offered, tool_choice=tool_choice, **kwargs)

    def with_structured_output(
        self,
        schema: Any,
        *,
        include_raw: bool = False,
        method: str | None = None,
        strict: bool | None = None,
        **kwargs: Any,
    ) -> Runnable[LanguageModelInput, Any]:
        def parse(message: AIMessage) -> Any:
            try:
                value = parsed(schema, message)
            except ValueError as error:
                problem = OutputParserException(str(error), llm_output=replies.raw_text(message))
                if not include_raw:
                    raise problem from error
                return {"raw": message, "parsed": None, "parsing_error": problem}
            return (
                {"raw": message, "parsed": value, "parsing_error": None} if include_raw else value
            )

        return self.bind(schema=described(schema), method=method, strict=strict, **kwargs) | parse


def described(schema: Any) -> dict[str, Any]:
    """A Pydantic class, a TypedDict or a mapping, as a JSON schema with a title."""
    if isinstance(schema, dict) and "properties" in schema:
        return {"title": "reply", **schema}
    return convert_to_json_schema(schema)


def parsed(schema: Any, message: AIMessage) -> Any:
    calls = [call["args"] for call in message.tool_calls]
    found = calls or replies.objects_in(str(message.text))
    if replies.ending(message) != "whole" or not (found or message.text == "{}"):
        raise ValueError("The reply holds no whole JSON object.")
    values = found[-1] if found else {}
    is_model = isinstance(schema, type) and issubclass(schema, BaseModel)
    return schema.model_validate(values) if is_model else values
