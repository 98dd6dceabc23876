"""The product as real processes: its commands, `up`, and an annotator who speaks HTTP."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
from http.client import HTTPConnection
from urllib.parse import quote, urlsplit

from tests.support.data import ROOT

MANAGE = [sys.executable, str(ROOT / "manage.py")]


def environment(**changes):
    inherited = {name: value for name, value in os.environ.items() if name != "DJANGO_SETTINGS_MODULE"}
    return inherited | {name: str(value) for name, value in changes.items()}


def database_url():
    from django.db import connection

    given = connection.settings_dict
    return f"postgres://{given['USER']}@{quote(given['HOST'], safe='')}/{given['NAME']}"


def manage(*arguments, **env):
    command = [*MANAGE, *map(str, arguments)]
    return subprocess.run(command, env=environment(**env), capture_output=True, text=True, timeout=600)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.1)
    return result


class Site:
    def __init__(self, command=MANAGE, port=0, popen=None, parts=(), **env):
        self.process = subprocess.Popen(
            [*command, "up", f"--port={port}", *["--only", *parts] * bool(parts)],
            env=environment(**env),
            stdout=subprocess.PIPE,
            text=True,
            **(popen or {}),
        )
        self.output = ""
        while "Ctrl-C" not in self.output:
            line = self.process.stdout.readline()
            assert line, f"up ended early: {self.output}"
            self.output += line
        self.url = (found := re.search(r"running at (\S+)/", self.output)) and found[1]

    @classmethod
    def on_this_database(cls, **env):
        return cls(DATABASE_URL=database_url(), **env)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.send_signal(signal.SIGINT)
        self.process.communicate(timeout=60)


class Remote:
    """A `cast.Person`, over HTTP."""

    def __init__(self, url, person):
        self.api, self.connection = person.api, HTTPConnection(urlsplit(url).netloc, timeout=60)
        self.used_at = 0
        session, token = person.client.cookies["congruence_session"].value, "t" * 32
        self.headers = {
            "Cookie": f"congruence_session={session}; congruence_csrf={token}",
            "X-CSRFToken": token,
            "Content-Type": "application/json",
        }

    def post(self, path, **body):
        return json.loads(self.request("POST", self.api + path, json.dumps(body).encode()))

    def get(self, page):
        return self.request("GET", self.api.removeprefix("/api") + page)

    def request(self, method, path, body=None):
        # The server drops a connection that has been idle for two seconds.
        if time.monotonic() - self.used_at > 1:
            self.connection.close()
        self.connection.request(method, path, body, self.headers)
        response = self.connection.getresponse()
        content = response.read()
        assert response.status == 200, (response.status, content[:300])
        self.used_at = time.monotonic()
        return content
