"""OpenAI-compatible servers on loopback: one that does as a test tells it, and a real one."""

import json
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

from modelserve.models import Endpoint
from tests.support.site import free_port, until

KEY = "sk-never-to-be-shown"


def completion(text, reason="stop", **message):
    choice = {"message": {"role": "assistant", "content": text, **message}, "finish_reason": reason}
    return 200, {"choices": [choice], "usage": {"prompt_tokens": 700, "completion_tokens": 7}}


def answering(value, **more):
    return completion(json.dumps({"answer": value, **more}))


class Scripted(ThreadingHTTPServer):
    """`script` takes the last message and the whole request, and gives a status, a body and perhaps headers."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script, self.requests, self.headers = lambda text, body: answering("Mild"), [], []
        self.busy, self.busiest, self.lock = 0, 0, threading.Lock()
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def endpoint(self, **fields):
        usual = {
            "name": "hosted",
            "model": "big",
            "key": KEY,
            "context": 8_000,
            "concurrency": 3,
            "timeout": 20,
        }
        return Endpoint.objects.create(url=self.url, **usual | fields)

    @property
    def texts(self):
        return [body["messages"][-1]["content"] for body in self.requests]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, body = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with server.lock:
            server.requests.append(body)
            server.headers.append({name.title(): value for name, value in self.headers.items()})
            server.busy += 1
            server.busiest = max(server.busiest, server.busy)
        status, answer, *headers = server.script(body["messages"][-1]["content"], body)
        with server.lock:
            server.busy -= 1
        content = json.dumps(answer).encode()
        with suppress(ConnectionError):
            self.send_response(status)
            usual = {"Content-Type": "application/json", "Content-Length": len(content), "Retry-After-Ms": 5}
            for name, value in (usual | dict(*headers)).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, *_):
        pass


@contextmanager
def serving(model):
    """`transformers serve`. Gives its address."""
    port, program = free_port(), Path(sys.executable).with_name("transformers")
    process = subprocess.Popen(
        [program, "serve", model, "--host=127.0.0.1", f"--port={port}", "--dtype=float32"]
    )

    def is_up():
        assert process.poll() is None
        with suppress(OSError):
            return build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}/health", timeout=1)

    try:
        until(is_up, 300)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        process.kill()
        process.wait()
