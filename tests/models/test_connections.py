"""A provider's connection is kept from one step to the next."""

import asyncio
import json
import re
from contextlib import asynccontextmanager, suppress

import httpx2
import pytest

from tests.support.providers.bench import KEY, ask
from wakeful.config.tables.model import ModelChoice
from wakeful.models.replies.draft import Attempt
from wakeful.models.wires import base, wire_for

EVENT = {"choices": [{"delta": {"content": "Hello."}, "finish_reason": "stop"}]}
STREAM = f"data: {json.dumps(EVENT)}\n\ndata: [DONE]\n\n"
UNENDED = f"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n{len(STREAM):x}\r\n{STREAM}\r\n"
WHOLE, HANG_UP = f"{UNENDED}0\r\n\r\n", ""


@asynccontextmanager
async def answering(*answers):
    """Yields a wire, and the port from which each of its requests came."""
    ports = []

    async def serve(reader, writer):
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while head := await reader.readuntil(b"\r\n\r\n"):
                await reader.readexactly(int(re.search(rb"(?i)content-length: (\d+)", head)[1]))
                ports.append(writer.get_extra_info("peername")[1])
                if not (answer := answers[len(ports) - 1]):
                    break
                writer.write(answer.encode())
        writer.close()

    server = await asyncio.start_server(serve, "127.0.0.1", 0)
    url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    choice = ModelChoice("openai-compatible", "fake", url)
    async with server, httpx2.AsyncClient(trust_env=False, timeout=None) as http:
        yield wire_for(choice)(choice, KEY, http), ports


async def said(wire):
    return (await wire.ask(ask(), Attempt())).message.text


async def test_it_is_used_again_and_replaced_if_the_server_has_closed_it(monkeypatch):
    monkeypatch.setattr(base, "_WAIT_FOR_END", 60)
    monkeypatch.setattr(base, "_AT_ONCE", 60)
    async with answering(WHOLE, WHOLE, HANG_UP, WHOLE) as (wire, ports):
        assert [await said(wire) for _ in range(3)] == ["Hello."] * 3

    assert ports[0] == ports[1] == ports[2] != ports[3]


async def test_a_request_that_the_provider_may_have_worked_on_is_not_sent_again(monkeypatch):
    monkeypatch.setattr(base, "_WAIT_FOR_END", 60)
    monkeypatch.setattr(base, "_AT_ONCE", -1)
    async with answering(WHOLE, HANG_UP, WHOLE) as (wire, ports):
        await said(wire)
        with pytest.raises(ConnectionError):
            await said(wire)

    assert len(ports) == 2


async def test_a_new_connection_that_breaks_is_not_tried_again():
    async with answering(HANG_UP, WHOLE) as (wire, ports):
        with pytest.raises(ConnectionError):
            await said(wire)

    assert len(ports) == 1


async def test_a_stream_that_is_left_open_after_its_end_mark_is_not_waited_for():
    async with answering(UNENDED, WHOLE) as (wire, ports):
        assert [await said(wire), await said(wire)] == ["Hello."] * 2

    assert ports[0] != ports[1]
