"""Stand-ins for students' browsers. Each speaks Bokeh's protocol as the page does, but paints nothing.

Thirty real browsers would take the server's cores from it, which they do not in a classroom.
"""

import asyncio
import json
import math
import re
import time
from collections.abc import Callable, Iterator
from http.cookies import SimpleCookie
from urllib.parse import urljoin, urlsplit

from tornado.httpclient import AsyncHTTPClient, HTTPRequest
from tornado.websocket import websocket_connect

PATIENCE = 120


class Visitor:
    def __init__(self) -> None:
        self.cookies: dict[str, str] = {}
        self.is_painting = True  # False for a frozen or hidden tab
        self.frames = self.pictures = self.received = 0  # pictures are the frames that hold arrays
        self._told = -math.inf
        self._changed = asyncio.Event()

    async def open(self, url: str) -> "Visitor":
        page = await self.fetch(url)
        self.url, token = page.effective_url, re.search(r'"token":"([^"]+)"', page.body.decode())[1]
        address = urlsplit(self.url)
        socket = address._replace(scheme=address.scheme.replace("http", "ws"), path=f"{address.path.rstrip('/')}/ws")
        origin = {"Origin": f"{address.scheme}://{address.netloc}"}
        request = HTTPRequest(socket.geturl(), headers=self._headers() | origin, request_timeout=PATIENCE)
        self._socket = await websocket_connect(request, subprotocols=["bokeh", token], max_message_size=2**28)
        await self._next_message()
        self._send("PULL-DOC-REQ", {})
        self._controls: dict[str, dict] = {}  # each one's properties, by the id that takes its messages
        self._properties: dict[str, dict] = {}  # the same, by the id under which they change
        self._note_controls((await self._next_message())[1])
        self._pulse = next(key for key, each in self._controls.items() if "address" in each)
        self._event("document_ready", [])
        self._acknowledge()
        self._listening = asyncio.create_task(self._listen())
        await self.until(lambda: self.frames > 0)
        return self

    async def fetch(self, url: str):
        while True:
            options = {"follow_redirects": False, "raise_error": False, "request_timeout": PATIENCE}
            answer = await AsyncHTTPClient(max_clients=100).fetch(url, headers=self._headers(), **options)
            for line in answer.headers.get_list("Set-Cookie"):
                self.cookies |= {name: cookie.value for name, cookie in SimpleCookie(line).items()}
            if answer.code not in (302, 303):
                answer.rethrow()
                return answer
            url = urljoin(url, answer.headers["Location"])

    def close(self) -> None:
        self._listening.cancel()
        self._socket.close()

    def use(self, label: str, message: object = "click") -> None:
        """Click a button, or pick from a menu or a slider."""
        self._tell(next(key for key, each in self._controls.items() if each.get("label") == label), message)

    def offers(self, label: str) -> bool:
        return any(each.get("label") == label for each in self._controls.values())

    def says(self, pattern: str) -> re.Match | None:
        found = (re.fullmatch(pattern, each.get("text", "")) for each in self._controls.values())
        return next(filter(None, found), None)

    @property
    def address(self) -> str:
        return urljoin(self.url, f"?run={self._controls[self._pulse]['address']}")

    @property
    def batch(self) -> int:
        return int(self.says(r"Epoch \d+ · Batch (\d+)")[1])

    @property
    def speed(self) -> float:
        found = self.says(r"· ([\d.,]+) batches/s")
        return float(found[1].replace(",", "")) if found else 0.0

    def thaw(self) -> None:
        self.is_painting = True
        self._acknowledge()

    async def until(self, condition: Callable[[], object]) -> float:
        """The seconds until it holds."""
        start = time.perf_counter()
        async with asyncio.timeout(PATIENCE):
            while not condition():
                self._changed.clear()
                await self._changed.wait()
        return time.perf_counter() - start

    async def _listen(self) -> None:
        while message := await self._next_message():
            header, content = message
            for event in content.get("events", ()):
                self._note_controls(event)
                if (properties := self._properties.get(event.get("model", {}).get("id"))) is not None:
                    properties[event["attr"]] = event["new"]
                    if event["attr"] == "frame":
                        self.frames += 1
                        self.pictures += bool(header.get("num_buffers"))
                        self._acknowledge()
            self._changed.set()

    async def _next_message(self) -> tuple[dict, dict] | None:
        if (first := await self._socket.read_message()) is None:
            return None
        header = json.loads(first)
        parts = [await self._socket.read_message() or "{}" for _ in range(2 + 2 * header.get("num_buffers", 0))]
        self.received += sum(map(len, parts))
        return header, json.loads(parts[1])

    def _note_controls(self, content: object) -> None:
        for model in _models_in(content):
            if isinstance(data := model["attributes"].get("data"), dict) and "attributes" in data:
                self._controls[model["id"]] = self._properties[data["id"]] = data["attributes"]

    def _acknowledge(self) -> None:
        pulse = self._controls[self._pulse]
        if self.is_painting and (frame := pulse.get("frame", 0)) >= self._told + pulse.get("every", 1):
            self._told = frame
            self._tell(self._pulse, frame)

    def _tell(self, control: str, message: object) -> None:
        self._event("data_event", [["model", {"id": control}], ["data", message]])

    def _event(self, name: str, entries: list) -> None:
        event = {"type": "event", "name": name, "values": {"type": "map", "entries": entries}}
        self._send("PATCH-DOC", {"events": [{"kind": "MessageSent", "msg_type": "bokeh_event", "msg_data": event}]})

    def _send(self, kind: str, content: dict) -> None:
        for part in ({"msgid": "0", "msgtype": kind}, {}, content):
            self._socket.write_message(json.dumps(part))

    def _headers(self) -> dict[str, str]:
        return {"Cookie": "; ".join(f"{name}={value}" for name, value in self.cookies.items())}


def _models_in(content: object) -> Iterator[dict]:
    if isinstance(content, dict) and "attributes" in content and "id" in content:
        yield content
    if isinstance(content, dict | list):
        for part in content.values() if isinstance(content, dict) else content:
            yield from _models_in(part)
