"""Receives RolChat plugin webhooks. Run: ROLCHAT_WEBHOOK_SECRET=... python3 receiver.py"""

from __future__ import annotations

import hmac
import json
import os
import re
import sys
import threading
import time
import traceback
from collections import OrderedDict
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

MAX_BODY_BYTES = 5 * 2**20
MAX_ID_LENGTH = 255
TOLERANCE_SECONDS = 300

SECRET = os.environ.get("ROLCHAT_WEBHOOK_SECRET") or sys.exit("Set ROLCHAT_WEBHOOK_SECRET.")
SECRETS = [text.encode() for text in (SECRET, os.environ.get("ROLCHAT_WEBHOOK_SECRET_PREVIOUS")) if text]


def handle(event: dict[str, object]) -> None:
    """Your code goes here. RolChat waits 15 s, so put slow work on a durable queue."""
    print(f"handled {event['id']}\n", end="", flush=True)  # One write, so threads keep their lines whole.


class Claims:
    """These claims live in one process. In production use Redis: claim is `SET key 1 NX EX seconds`,
    release is `DEL key`, and the answer is 503 when Redis cannot be reached."""

    def __init__(self, seconds: int) -> None:
        self.seconds = seconds
        self.expiries: OrderedDict[str, float] = OrderedDict()
        self.lock = threading.Lock()

    def claim(self, key: str) -> bool:
        with self.lock:
            now = time.time()
            while self.expiries and next(iter(self.expiries.values())) < now:
                self.expiries.popitem(last=False)
            if key in self.expiries:
                return False
            self.expiries[key] = now + self.seconds
            return True

    def release(self, key: str) -> None:
        with self.lock:
            self.expiries.pop(key, None)


nonces = Claims(seconds=600)
events = Claims(seconds=7 * 24 * 3600)


def is_id(value: object) -> bool:
    return isinstance(value, str) and 0 < len(value) <= MAX_ID_LENGTH


def is_fresh(timestamp: str) -> bool:
    if not re.fullmatch(r"[0-9]{1,12}", timestamp):
        return False
    return abs(int(time.time()) - int(timestamp)) <= TOLERANCE_SECONDS


def is_signed(signature: str, timestamp: str, body: bytes) -> bool:
    match = re.fullmatch(r"sha256=([0-9a-fA-F]{64})", signature)
    if not match:
        return False
    given, message = bytes.fromhex(match[1]), f"{timestamp}.".encode() + body
    return any(hmac.compare_digest(hmac.digest(secret, message, "sha256"), given) for secret in SECRETS)


def receive(timestamp: str, signature: str, nonce: str, body: bytes) -> int:
    if not is_fresh(timestamp):
        return 400
    if not is_signed(signature, timestamp, body):
        return 401
    if not is_id(nonce):
        return 400
    if not nonces.claim(nonce):
        return 409

    try:
        event = json.loads(body)
    except (ValueError, RecursionError):
        return 400
    # The id comes from the body, because X-RolChat-Event-Id is not signed.
    if not isinstance(event, dict) or not is_id(event.get("id")):
        return 400
    if not events.claim(event["id"]):
        return 200
    try:
        handle(event)
    except Exception:
        events.release(event["id"])  # Or the retry would count as a duplicate.
        traceback.print_exc()
        return 500
    return 200


class Receiver(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    timeout = 30

    def do_POST(self) -> None:
        body = bytearray()
        try:
            # Reads to the end even past the limit, or the sender would not see the 413.
            for piece in self.body_pieces():
                if len(body) <= MAX_BODY_BYTES:
                    body += piece
        except ValueError:
            return self.send_error(400)
        if len(body) > MAX_BODY_BYTES:
            return self.send_error(413)
        status = receive(self.header("Timestamp"), self.header("Signature"), self.header("Nonce"), bytes(body))
        self.send_response(status)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def header(self, name: str) -> str:
        """A repeated header is joined, so that no copy of it passes alone."""
        return ", ".join(self.headers.get_all(f"X-RolChat-{name}", [])).strip(" \t")

    def body_pieces(self) -> Iterator[bytes]:
        """http.server leaves chunked bodies to us."""
        if self.headers.get("Transfer-Encoding", "").lower() != "chunked":
            yield from self.read(int(self.headers.get("Content-Length", "0")))
            return
        while size := int(self.rfile.readline(1024).split(b";")[0], 16):
            yield from self.read(size)
            self.rfile.readline(2)
        while self.rfile.readline(1024).strip():  # Trailers.
            pass

    def read(self, size: int) -> Iterator[bytes]:
        while size > 0 and (piece := self.rfile.read(min(size, 65536))):
            size -= len(piece)
            yield piece
        if size != 0:
            raise ValueError("the body does not have its stated length")


class Server(ThreadingHTTPServer):
    request_queue_size = 128  # The default of 5 drops parallel deliveries.


if __name__ == "__main__":
    Server(("127.0.0.1", int(os.environ.get("PORT") or 3000)), Receiver).serve_forever()
