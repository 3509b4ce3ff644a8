"""Anthropic's Messages and OpenAI's Responses, answered by the script and billed by their rules."""

import itertools
import json
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from benchmarks.day.billing import (
    AN_HOUR,
    FIVE_MINUTES,
    HALF_A_DAY,
    HALF_AN_HOUR,
    Bill,
    Block,
    Cache,
    Rejected,
    tokens,
)
from benchmarks.day.script import Script, Turn

Json = dict[str, Any]
THINKING = 100  # Every reply is billed for this many tokens of thinking, which is not sent back.


class Provider:
    def __init__(self, script: Script) -> None:
        self.bills: list[tuple[datetime, str, Bill]] = []
        self._script, self._cache, self._ids = script, Cache(), itertools.count()

    def answer(self, body: Json, now: datetime) -> bytes:
        is_anthropic = "messages" in body
        blocks = anthropic_blocks(body) if is_anthropic else openai_blocks(body)
        key = body.get("prompt_cache_key", "")
        if body.get("max_tokens") == 0 or body.get("prompt_cache_options", {}).get("prewarm"):
            return json.dumps(self._without_output(body, blocks, now, key), indent=2).encode()
        turn = self._script.turn(blocks, now)
        output = THINKING + tokens(turn.text + json.dumps(turn.calls))
        bill = self._cache.bill(body["model"], blocks, output, now, key)
        self.bills.append((now, turn.cause, bill))
        events = self._anthropic(turn, bill) if is_anthropic else self._openai(turn, bill)
        return "".join(f"data: {json.dumps(event)}\n\n" for event in events).encode()

    def _without_output(self, body: Json, blocks: list[Block], now: datetime, key: str) -> Json:
        """Both providers take a request that only fills the cache, and bill its prompt as usual."""
        if body.get("stream"):
            raise Rejected("a request for no output cannot be streamed")
        bill = self._cache.bill(body["model"], blocks, 0, now, key)
        self.bills.append((now, "renewals", bill))
        if "messages" in body:
            return {"type": "message", "content": [], "usage": _anthropic_usage(bill)}
        return {"object": "response", "output": [], "usage": _openai_usage(bill)}

    def _anthropic(self, turn: Turn, bill: Bill) -> Iterator[Json]:
        yield {"type": "message_start", "message": {"usage": _anthropic_usage(bill)}}
        start = {"type": "content_block_start", "index": 0}
        if turn.text:
            yield start | {"content_block": {"type": "text", "text": turn.text}}
        for index, (name, given) in enumerate(turn.calls):
            call = {"type": "tool_use", "id": f"toolu_{next(self._ids)}", "name": name}
            yield start | {"index": index, "content_block": call}
            delta = {"partial_json": json.dumps(given)}
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        delta = {"stop_reason": "tool_use" if turn.calls else "end_turn"}
        yield {"type": "message_delta", "delta": delta, "usage": {"output_tokens": bill.output}}
        yield {"type": "message_stop"}

    def _openai(self, turn: Turn, bill: Bill) -> Iterator[Json]:
        if turn.text:
            yield {"type": "response.output_text.delta", "output_index": 0, "delta": turn.text}
        for index, (name, given) in enumerate(turn.calls):
            call = {"type": "function_call", "call_id": f"call_{next(self._ids)}", "name": name}
            item = call | {"arguments": json.dumps(given)}
            yield {"type": "response.output_item.done", "output_index": index, "item": item}
        yield {"type": "response.completed", "response": {"usage": _openai_usage(bill)}}


def _anthropic_usage(bill: Bill) -> Json:
    return {
        "input_tokens": bill.input - bill.read - bill.written,
        "cache_read_input_tokens": bill.read,
        "cache_creation_input_tokens": bill.written,
    }


def _openai_usage(bill: Bill) -> Json:
    cached = {
        "cached_tokens": bill.read,
        "cache_write_tokens": bill.written,
        "cache_write_tokens_details": {"ttl_12h_tokens": bill.written_for_half_a_day},
    }
    return {
        "input_tokens": bill.input,
        "output_tokens": bill.output,
        "input_tokens_details": cached,
    }


def anthropic_blocks(body: Json) -> list[Block]:
    def lifetime(holder: Json) -> timedelta | None:
        if control := holder.get("cache_control"):
            return AN_HOUR if control.get("ttl") == "1h" else FIVE_MINUTES
        return None

    def block(role: str, part: Json) -> Block:
        if part["type"] == "tool_use":
            return Block("call", f"{part['name']} {json.dumps(part['input'])}", lifetime(part))
        if part["type"] == "tool_result":
            return Block("result", part["content"][0]["text"], lifetime(part))
        return Block(role, part["text"], lifetime(part))

    blocks = [Block("tool", json.dumps(tool)) for tool in body.get("tools", ())]
    blocks += [block("system", part) for part in body.get("system", ())]
    blocks += [block(each["role"], part) for each in body["messages"] for part in each["content"]]
    if automatic := lifetime(body):
        if blocks[-1].keep not in (None, automatic):
            raise Rejected("the last block has another lifetime than the request")
        blocks[-1] = replace(blocks[-1], keep=automatic)
    return blocks


def openai_blocks(body: Json) -> list[Block]:
    blocks = [Block("tool", json.dumps(tool)) for tool in body.get("tools", ())]
    for item in body["input"]:
        if item.get("type") == "function_call":
            blocks.append(Block("call", f"{item['name']} {item['arguments']}"))
            continue
        role, content = item.get("role", "result"), item.get("content", item.get("output"))
        parts: list[Json] = [{"text": content}] if isinstance(content, str) else content
        for part in parts:
            mark = part.get("prompt_cache_breakpoint")
            if mark and role == "assistant":
                raise Rejected("the model's own output cannot hold a breakpoint")
            lifetime = HALF_A_DAY if mark and mark.get("ttl") == "12h" else HALF_AN_HOUR
            blocks.append(Block(role, part["text"], lifetime if mark else None))
    if body.get("prompt_cache_options", {}).get("mode") != "explicit":
        blocks[-1] = replace(blocks[-1], keep=HALF_AN_HOUR)
    return blocks
