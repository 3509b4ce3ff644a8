"""Anthropic's Messages API."""

import json
from dataclasses import replace
from datetime import timedelta
from itertools import groupby

from wakeful.core.cost import Usage
from wakeful.core.model import Assistant, Message, Request, User
from wakeful.models.refusals import Refusal
from wakeful.models.replies.draft import Draft, Json, Part, parts_of
from wakeful.models.wires.base import Wire
from wakeful.models.wires.results import encoded, told
from wakeful.models.wires.schemas import for_anthropic


class Anthropic(Wire):
    path = "/v1/messages"
    sets_cache_lifetime = True

    def headers(self) -> dict[str, str]:
        bearer = super().headers() if self.choice.base_url else {}  # gateways want one or the other
        return bearer | {"x-api-key": self.key, "anthropic-version": "2026-10-21"}

    def cached_for(self, request: Request) -> timedelta | None:
        if self.choice.base_url:  # A gateway may not take a request for no tokens.
            return None
        return timedelta(minutes=60 if request.cache_for_an_hour else 5)

    def body(self, request: Request) -> Json:
        # The cache breakpoint at the end is asked for at the top level, so that no message ever
        # changes. The one after the system prompt survives a compaction.
        cache = {"cache_control": cache_control(request)}
        body: Json = {"model": self.choice.name, "stream": True, "max_tokens": request.max_tokens}
        if request.only_renews:  # Such a request cannot be streamed.
            body |= {"stream": False, "max_tokens": 0}
        if request.tools:
            body["tools"] = [
                {"name": t.name, "description": t.description, "input_schema": t.parameters}
                for t in request.tools
            ]
        if request.system:
            body["system"] = [_text(request.system) | cache]
        if request.schema is not None:
            form = {"type": "json_schema", "schema": for_anthropic(request.schema)}
            body["output_config"] = {"format": form}
        body["messages"] = [
            {"role": role, "content": [block for each in run for block in _marked(each, cache)]}
            for role, run in groupby(request.messages, _role)
        ]
        if request.is_extended:
            return body | cache
        if len(body["messages"]) > 1:  # Only the examples will be sent again.
            body["messages"][-2]["content"][-1] |= cache
        return body

    def take(self, event: Json, draft: Draft) -> None:
        match event["type"]:
            case "message":  # The answer to a renewal comes whole, and has no content.
                draft.usage = _usage(event.get("usage") or {}, draft.usage)
                draft.ended = draft.closed = True
            case "message_start":
                draft.usage = _usage(event["message"].get("usage") or {}, draft.usage)
            case "content_block_start":
                draft.begin(event["index"], _part(event["content_block"]))
            case "content_block_delta":
                _extend(draft.places[event["index"]], event["delta"])
            case "message_delta":
                draft.usage = _usage(event.get("usage") or {}, draft.usage)
                stop = event["delta"].get("stop_reason")
                if stop == "schema_enforcement_failed":
                    raise Refusal(None, stop)
                draft.ended |= bool(stop)
                draft.cut_off |= stop in ("max_tokens", "model_context_window_exceeded")
                draft.overflowed |= stop == "model_context_window_exceeded"
                draft.filtered |= stop == "refusal"
            case "message_stop":
                draft.closed = True


def cache_control(request: Request) -> Json:
    return {"type": "ephemeral"} | ({"ttl": "1h"} if request.cache_for_an_hour else {})


def _part(block: Json) -> Part:
    match block["type"]:
        case "text":
            return Part("text", block["text"])
        case "tool_use":
            return Part("call", name=block["name"], id=block["id"])
    whole = block["type"] == "redacted_thinking" or block.get("signature")
    return Part("thought", block.get("thinking", ""), kept=block if whole else {})


def _extend(part: Part, delta: Json) -> None:
    part.text += delta.get("text") or delta.get("partial_json") or delta.get("thinking") or ""
    # Thinking that was cut off before its signature cannot be sent back.
    if signature := delta.get("signature"):
        part.kept = {"type": "thinking", "thinking": part.text, "signature": signature}


def _usage(counts: Json, before: Usage) -> Usage:
    """Update the usage. Each count is a running total, which a later event may leave out."""
    read = counts.get("cache_read_input_tokens") or before.cache_read
    write = counts.get("cache_creation_input_tokens") or before.cache_write
    fresh = counts.get("input_tokens") or before.input - before.cache_read - before.cache_write
    return Usage(fresh + read + write, counts.get("output_tokens") or before.output, read, write)


def _role(message: Message) -> str:
    return "assistant" if isinstance(message, Assistant) else "user"


def _marked(message: Message, cache: Json) -> list[Json]:
    if isinstance(message, Assistant) or not message.ends_history:
        return _blocks(message)
    *first, last = _blocks(message)
    return [*first, last | cache]


def _blocks(message: Message) -> list[Json]:
    if isinstance(message, User):
        return [_text(message.text)]
    if isinstance(message, Assistant):
        return list(map(_block, parts_of(message)))
    sources = (
        {"type": "base64", "media_type": picture.media_type, "data": encoded(picture)}
        for picture in message.pictures
    )
    if seen := [{"type": "image", "source": source} for source in sources]:
        # A result that is marked as an error may hold only text.
        message = replace(message, text=told(message), is_error=False)
    result = {"type": "tool_result", "tool_use_id": message.call_id, "is_error": message.is_error}
    return [result | {"content": [_text(message.text), *seen]}]


def _block(part: Part) -> Json:
    if part.kind == "call":
        arguments = json.loads(part.text)
        return {"type": "tool_use", "id": part.id, "name": part.name, "input": arguments}
    return _text(part.text) if part.kind == "text" else part.kept


def _text(text: str) -> Json:
    return {"type": "text", "text": text}
