"""Parts of a site that share only PostgreSQL, Redis and an S3 bucket."""

import socket
import subprocess
from contextlib import ExitStack, contextmanager, suppress

import psycopg
import pytest

from annotation.hosting import binaries
from annotation.models import Job, Suggestion
from tests.modelserve.conftest import posts
from tests.support import cast
from tests.support.site import Site, database_url, free_port, manage, until


@contextmanager
def listening(port, *command):
    def is_up():
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            until(is_up)
            yield
        finally:
            process.kill()


@pytest.mark.django_db(transaction=True)
def test_two_workers_with_their_own_disks_split_a_pre_label_job(tmp_path):
    study = cast.study(posts(8) + posts(300, 8, answered=False), mode="blind")
    s3 = free_port()
    redis = free_port()
    bucket = tmp_path / "s3" / "bucket"
    bucket.mkdir(parents=True)
    rclone = binaries.installed(binaries.CACHE / "rclone", ["rclone"], "rclone") / "rclone"
    shared = {
        "DATABASE_URL": database_url(),
        "REDIS_URL": f"redis://127.0.0.1:{redis}/0",
        "CONGRUENCE_SECRET_KEY": "shared",
        "CONGRUENCE_STORAGE_URL": "s3://bucket/site",
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{s3}",
        "AWS_ACCESS_KEY_ID": "name",
        "AWS_SECRET_ACCESS_KEY": "secret",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    with ExitStack() as stack:
        stack.enter_context(
            listening(
                s3, rclone, "serve", "s3", f"--addr=127.0.0.1:{s3}", "--auth-key=name,secret", bucket.parent
            )
        )
        stack.enter_context(
            listening(
                redis,
                binaries.program("valkey-server"),
                "--bind",
                "127.0.0.1",
                "--port",
                str(redis),
                "--save",
                "",
            )
        )
        for name in ("first", "second"):
            stack.enter_context(Site(parts=["models"], CONGRUENCE_DATA=tmp_path / name, **shared))
        third = shared | {"CONGRUENCE_DATA": tmp_path / "third"}
        count = "from annotation.jobs import broker; print(len(broker.workers().get('models', [])))"
        until(lambda: manage("shell", "-v0", "-c", count, **third).stdout == "2\n")
        trained = manage("train", "study", "--question", "concern", "--recipe", "logistic", **third)
        assert trained.returncode == 0, trained.stderr
        until(lambda: not study.jobs.filter(state__in=["queued", "running"]).exists())
        Suggestion.objects.all().delete()
        # A worker takes one job at a time, so two that wait here together are on different workers.
        with psycopg.connect(database_url()) as holder:
            holder.execute("LOCK annotation_suggestion IN SHARE MODE")
            manage(
                "shell",
                "-c",
                "from modelserve.active_learning import prelabels; prelabels.start(rater=Rater.objects.get())",
                **third,
            )
            until(lambda: study.jobs.filter(kind="score", state="running").count() == 2)
        until(lambda: not study.jobs.filter(state__in=["queued", "running"]).exists())
        saved = manage("backup", tmp_path / "site.zip", **third)
    assert (
        not study.jobs.filter(state=Job.State.FAILED).exists()
        and study.raters.get().suggestions.count() == 308
    )
    assert set(study.jobs.filter(kind="score").values_list("params__shares", flat=True)) == {2}
    for name in ("first", "second"):
        assert not list((tmp_path / name / "files").iterdir())
    [weights] = bucket.glob("site/raters/*/weights.safetensors")
    assert saved.returncode == 0 and weights.read_bytes() in (tmp_path / "site.zip").read_bytes(), (
        saved.stderr
    )
