"""OpenAI's Responses API. Nothing is stored there, so reasoning travels with us, encrypted."""

import re
from collections.abc import Iterator
from datetime import timedelta
from itertools import pairwise

import httpx2

from wakeful.config.tables.model import ModelChoice
from wakeful.core.cost import Usage
from wakeful.core.model import Assistant, Message, Request, User
from wakeful.models.refusals import Refusal
from wakeful.models.replies.draft import Draft, Json, Part, parts_of, tokens_of
from wakeful.models.wires.base import LIKELY_TOKENS, Wire
from wakeful.models.wires.results import data_url, told
from wakeful.models.wires.schemas import for_openai, tool_for_openai

_TAKES_BREAKPOINTS = re.compile(r"gpt-(5\.[6-9]|[6-9])")
_MARK = {"prompt_cache_breakpoint": {"mode": "explicit"}}
_LONG_MARK = {"prompt_cache_breakpoint": {"mode": "explicit", "ttl": "12h"}}


class Responses(Wire):
    path = "/responses"

    def __init__(self, choice: ModelChoice, key: str, http: httpx2.AsyncClient) -> None:
        super().__init__(choice, key, http)
        # A gateway may not know the fields.
        self._marks = bool(_TAKES_BREAKPOINTS.match(choice.name)) and not choice.base_url
        self._takes_half_a_day = True

    def adapt(self, refusal: Refusal) -> bool:
        if self._takes_half_a_day and "ttl" in refusal.message.lower():
            self._takes_half_a_day = False
            return True
        is_about_marks = "prompt_cache" in refusal.message and "prewarm" not in refusal.message
        if is_new := self._marks and is_about_marks:
            self._marks = False
        return is_new

    def cached_for(self, request: Request) -> timedelta | None:
        return timedelta(minutes=30) if self._marks else None

    def body(self, request: Request) -> Json:
        body: Json = {
            "model": self.choice.name,
            "stream": True,
            "store": False,
            "include": ["reasoning.encrypted_content"],
            "reasoning": {"context": "all_turns"},  # or each new turn would miss the cache
            "max_output_tokens": request.max_tokens,
            "prompt_cache_key": request.conversation[:64],
        }
        if request.tools:  # Strict schemas allow no optional argument.
            body["tools"] = [
                {"type": "function", **tool_for_openai(tool), "strict": False}
                for tool in request.tools
            ]
        if request.schema is not None:
            form = {"type": "json_schema", "name": "action", "strict": False}
            body["text"] = {"format": form | {"schema": for_openai(request.schema)}}
        if self._marks and not request.is_extended:  # Its end is not worth the fee for a write.
            body["prompt_cache_options"] = {"mode": "explicit"}
        if request.only_renews:
            body |= {"stream": False, "prompt_cache_options": {"prewarm": True}}
        return body | {"input": list(self._input(request))}

    def _input(self, request: Request) -> Iterator[Json]:
        """These models read a cache only at a breakpoint, and set one only at the request's end."""
        if request.system:
            system = {"role": "system", "content": request.system}
            is_kept = request.frame_for_half_a_day and self._takes_half_a_day
            yield _marked(system, _LONG_MARK if is_kept else _MARK) if self._marks else system
        for message in request.messages:
            if not self._marks or isinstance(message, Assistant):
                yield from _items(message)
            elif isinstance(message, User) and message.steady:
                yield _marked_within(message)
            else:
                yield from (
                    map(_marked, _items(message)) if message.ends_history else _items(message)
                )

    def with_logprobs(self, body: Json) -> Json:
        include = [*body["include"], "message.output_text.logprobs"]
        return body | {"include": include, "top_logprobs": LIKELY_TOKENS}

    def take(self, event: Json, draft: Draft) -> None:
        if event.get("object") == "response":  # The answer to a renewal comes whole, and is empty.
            _take_end(event, draft)
            return
        place = event.get("output_index")
        match event["type"].removeprefix("response."):
            case "output_item.added" if event["item"]["type"] == "reasoning":
                pass  # Its encrypted content is whole only when it is done.
            case "output_item.added" | "output_item.done":
                _take_item(event["item"], place, draft)
            case "output_text.delta":
                draft.at(place, "text").text += event["delta"]
                draft.tokens += tokens_of(event.get("logprobs"))
            case "function_call_arguments.delta":
                draft.places[place].text += event["delta"]
            case "refusal.delta" | "refusal.done":
                draft.filtered = True
            case "failed":
                raise Refusal(None, event["response"].get("error"))
            case "completed" | "incomplete":
                _take_end(event["response"], draft)


def _take_item(item: Json, place: object, draft: Draft) -> None:
    if item["type"] == "reasoning":
        if item.get("encrypted_content"):
            keys = ("type", "id", "summary", "encrypted_content")
            draft.at(place, "thought").kept = {key: item[key] for key in keys}
        return
    if item["type"] == "function_call":
        call = Part("call", name=item["name"], id=item["call_id"])
        part = draft.places.get(place) or draft.begin(place, call)
        part.text = item.get("arguments") or part.text
    elif item["type"] == "message":
        part = draft.at(place, "text")
    else:
        return
    # OpenAI takes reasoning back only with the items that followed it, and their ids only with the
    # reasoning.
    reasoned = any(each.kind == "thought" for each in draft.parts)
    keys_kept = ("id", "phase") if reasoned else ("phase",)
    part.kept |= {key: item[key] for key in keys_kept if item.get(key)}


def _take_end(response: Json, draft: Draft) -> None:
    used = response.get("usage") or {}
    cached = used.get("input_tokens_details") or {}
    lifetimes = cached.get("cache_write_tokens_details") or {}
    draft.usage = Usage(
        used.get("input_tokens") or 0,
        used.get("output_tokens") or 0,
        cached.get("cached_tokens") or 0,
        cached.get("cache_write_tokens") or 0,
        cache_write_half_day=lifetimes.get("ttl_12h_tokens") or 0,
    )
    reason = (response.get("incomplete_details") or {}).get("reason")
    draft.ended = draft.closed = True
    draft.filtered |= reason == "content_filter"
    draft.cut_off = reason not in (None, "content_filter")


def _marked(item: Json, mark: Json = _MARK) -> Json:
    key = "output" if "output" in item else "content"
    given = item[key]
    *first, last = [{"type": "input_text", "text": given}] if isinstance(given, str) else given
    return item | {key: [*first, last | mark]}


def _marked_within(message: User) -> Json:
    cuts = pairwise((0, *message.steady, len(message.text)))
    *steady, rest = ({"type": "input_text", "text": message.text[a:b]} for a, b in cuts)
    return {"role": "user", "content": [*(part | _MARK for part in steady if part["text"]), rest]}


def _items(message: Message) -> Iterator[Json]:
    if isinstance(message, User):
        yield {"role": "user", "content": message.text}
    elif isinstance(message, Assistant):
        yield from (_item(part) | part.kept for part in parts_of(message))
    else:
        seen = [
            {"type": "input_image", "image_url": data_url(picture), "detail": "auto"}
            for picture in message.pictures
        ]
        output = [{"type": "input_text", "text": told(message)}, *seen] if seen else told(message)
        yield {"type": "function_call_output", "call_id": message.call_id, "output": output}


def _item(part: Part) -> Json:
    if part.kind == "thought":
        return {}
    if part.kind == "call":
        call = {"call_id": part.id, "name": part.name, "arguments": part.text}
        return {"type": "function_call", **call}
    if "id" not in part.kept:
        return {"role": "assistant", "content": part.text}
    content = [{"type": "output_text", "text": part.text, "annotations": []}]
    return {"type": "message", "role": "assistant", "status": "completed", "content": content}
