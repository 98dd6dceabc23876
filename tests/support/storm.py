"""Annotators who work over HTTP, and send again as the labelling screen does, while the site's parts are killed."""

import json
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import psycopg
import requests

from tests.support import cast
from tests.support.site import Browser, Site, manage, until

PARTS = {
    "web": "gunicorn",
    "worker": "--queues=default",
    "redis": "valkey-server",
    "postgres": None,
    "models": "--queues=models",
}
OVERLAP = 2
SIGN_IN = """
from annotation.models import Study
from django.db import connection
from tests.support import cast
import json
people = [cast.Person(Study.objects.get(), f"simulated-{{n}}") for n in range({})]
print(json.dumps([connection.settings_dict["HOST"], [p.client.cookies["congruence_session"].value for p in people]]))
"""
UNHEARD_OF = """UPDATE annotation_job SET state = 'queued', heartbeat = NULL
                WHERE id = (SELECT max(id) FROM annotation_job WHERE kind = 'watch') RETURNING 1"""
FAILED = "SELECT kind, error FROM annotation_job WHERE state = 'failed'"
STUCK = "SELECT count(*) FROM annotation_job WHERE state IN ('queued', 'running') AND id <= %s"


class Storm:
    def __init__(self, folder, *, annotators, answers, rounds):
        self.data, self.answers, self.rounds = folder / "data", answers, rounds
        # Few distinct texts, so that the models have little to encode.
        records = [
            {"id": n, "turns": [cast.dialogue(n % 100)["turns"][0], cast.dialogue(n // 100)["turns"][1]]}
            for n in range(answers // OVERLAP + 2 * annotators)
        ]
        (folder / "file.jsonl").write_text(cast.as_lines(records))
        (folder / "codebook.yaml").write_text(cast.CONCERN)
        self.manage("study", "create", "study", "--codebook", folder / "codebook.yaml")
        self.manage("study", "import", "study", folder / "file.jsonl")
        self.host, self.sessions = json.loads(self.manage("shell", "-v0", "-c", SIGN_IN.format(annotators)))
        self.saved, self.resent, self.over = {}, 0, threading.Event()

    def manage(self, *arguments):
        result = manage(*arguments, CONGRUENCE_DATA=self.data)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def rows(self, query, *params):
        def attempt():
            with (
                suppress(psycopg.OperationalError),
                psycopg.connect(
                    host=self.host, user="congruence", dbname="postgres", autocommit=True
                ) as connection,
            ):
                return [connection.execute(query, params).fetchall()]

        return until(attempt)[0]

    def label(self, url, session_key):
        browser = Browser(f"{url}/api/studies/study/", session_key)

        def post(path, **body):
            def attempt():
                try:
                    return browser.post(path, json=body, timeout=30).json()
                except requests.RequestException as error:
                    assert error.response is None or error.response.status_code >= 500, error.response.text
                self.resent += 1

            return until(attempt)

        items = []
        while len(self.saved) < self.answers and not self.over.is_set():
            for item in items or post("queue")["items"]:
                value, name = 1 + item["id"] % 2, f"submit-{item['id']}"
                reply = post(f"leases/{item['id']}/answer", values={"1": value}, token=name, next={})
                self.saved[name], items = {"1": value}, reply["items"]

    def kill(self, site, part):
        def find():
            with suppress(psutil.Error, FileNotFoundError):
                if part == "postgres":
                    return psutil.Process(
                        int((self.data / "postgres" / "postmaster.pid").read_text().split()[0])
                    )
                children = psutil.Process(site.process.pid).children()
                return next((each for each in children if PARTS[part] in " ".join(each.cmdline())), None)

        leader = until(find)
        for process in [leader, *leader.children(recursive=True)]:
            with suppress(ProcessLookupError):
                os.kill(process.pid, signal.SIGKILL)

    def run(self):
        kills = [*PARTS] * self.rounds
        with Site(CONGRUENCE_DATA=self.data) as site, ThreadPoolExecutor(len(self.sessions)) as pool:
            working = [pool.submit(self.label, site.url, key) for key in self.sessions]
            try:
                for number, part in enumerate(kills, 1):
                    due = self.answers * number / (len(kills) + 1)
                    until(lambda due=due: len(self.saved) >= due or any(each.done() for each in working), 600)
                    # As if everyone had stepped away, so that some answers come late.
                    self.rows(
                        "UPDATE annotation_slot SET expires_at = now() WHERE id IN (SELECT id FROM "
                        "annotation_slot WHERE expires_at > now() FOR UPDATE SKIP LOCKED) RETURNING 1"
                    )
                    self.kill(site, part)
                for each in working:
                    each.result()
            finally:
                self.over.set()
            # A job that Redis never hears of, which only a worker that is back at work will find.
            self.rows(UNHEARD_OF)
            last, deadline = (
                self.rows("SELECT coalesce(max(id), 0) FROM annotation_job")[0][0],
                time.monotonic() + 180,
            )
            while (stuck := self.rows(STUCK, last)[0][0]) and time.monotonic() < deadline:
                time.sleep(0.5)
            return self.count() | {"stuck_jobs": stuck, "kills": len(kills), "resent": self.resent}

    def count(self):
        stored = self.rows('SELECT token, "values", slot_id IS NULL FROM annotation_answer')
        by_token = {token: values for token, values, _ in stored}
        [(revised, over, failed, done)] = self.rows(
            """SELECT (SELECT count(*) FROM annotation_revision),
                      (SELECT count(*) FROM (SELECT FROM annotation_answer WHERE slot_id IS NOT NULL
                                             GROUP BY item_id HAVING count(*) > %s) crowded),
                      count(*) FILTER (WHERE state = 'failed'), count(*) FILTER (WHERE state = 'done')
               FROM annotation_job""",
            OVERLAP,
        )
        return {
            "answers": len(self.saved),
            "lost": sum(by_token.get(token) != values for token, values in self.saved.items()),
            "doubled": len(stored) - len(by_token) + revised,
            "over_overlap": over,
            "kept_aside": sum(aside for *_, aside in stored),
            "failed_jobs": failed,
            "failures": " ".join(f"{kind}: {error}" for kind, error in self.rows(FAILED)),
            "finished_jobs": done,
        }
