"""What a backend of the lab serves: server.py NAME SERVICE-ADDRESS...

TCP port 80    GET /bytes/N: N bytes. Any other GET: "NAME". POST or PUT: "NAME SIZE SHA-256" of the body.
TCP port 7     each line comes back after "NAME ".
UDP port 7     so does each datagram.
"""

from __future__ import annotations

import asyncio
import contextlib
import hashlib
import re
import resource
import socket
import sys
from collections.abc import Awaitable, Callable

HTTP_PORT, ECHO_PORT = 80, 7
BLOCK = bytes(range(256)) * 256
MOST_DATAGRAM = 65507

Conversation = Callable[[bytes, asyncio.StreamReader, asyncio.StreamWriter], Awaitable[None]]


async def echo_line(name: bytes, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    writer.write(name + b" " + await reader.readuntil(b"\n"))


async def answer_request(name: bytes, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    def start_answer(size: int) -> None:
        writer.write(b"HTTP/1.1 200 OK\r\nX-Backend: %s\r\nContent-Length: %d\r\n\r\n" % (name, size))

    request = (await reader.readuntil(b"\r\n\r\n")).lower()
    if download := re.match(rb"get /bytes/(\d+) ", request):
        start_answer(int(download[1]))
        for left in range(int(download[1]), 0, -len(BLOCK)):
            writer.write(BLOCK[:left])
            await writer.drain()
    else:
        answer = name
        if upload := re.search(rb"\ncontent-length: *(\d+)", request):
            if b"\nexpect: 100-continue" in request:
                writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
            digest = hashlib.sha256()
            for left in range(int(upload[1]), 0, -len(BLOCK)):
                digest.update(await reader.readexactly(min(left, len(BLOCK))))
            answer += b" %s %s" % (upload[1], digest.hexdigest().encode())
        start_answer(len(answer) + 1)
        writer.write(b"" if request.startswith(b"head ") else answer + b"\n")
    if b" http/1.0\r" in request or b"\nconnection: close" in request:
        raise EOFError


async def listen(name: bytes, port: int, conversation: Conversation) -> None:
    async def converse(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer), contextlib.suppress(EOFError, OSError, asyncio.LimitOverrunError):
            while True:
                await conversation(name, reader, writer)
                await writer.drain()

    await asyncio.start_server(converse, port=port, backlog=4096)


def echo_datagram(name: bytes, endpoint: socket.socket) -> None:
    data, client = endpoint.recvfrom(MOST_DATAGRAM)
    endpoint.sendto((name + b" " + data)[:MOST_DATAGRAM], client)


async def serve(name: bytes, addresses: list[str]) -> None:
    await listen(name, HTTP_PORT, answer_request)
    await listen(name, ECHO_PORT, echo_line)
    # A socket on the wildcard address would answer from the backend's own, which the client does not know.
    for address in addresses:
        endpoint = socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET, socket.SOCK_DGRAM)
        endpoint.bind((address, ECHO_PORT))
        asyncio.get_running_loop().add_reader(endpoint, echo_datagram, name, endpoint)
    print("ready", flush=True)
    await asyncio.Event().wait()


if __name__ == "__main__":
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    asyncio.run(serve(sys.argv[1].encode(), sys.argv[2:]))
