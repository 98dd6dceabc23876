import os

from celery import Celery

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "annotation.config.settings")
# The system checks import every view, which a worker has no use for.
os.environ.setdefault("CELERY_SKIP_CHECKS", "1")

app = Celery("congruence", include=["annotation.jobs.celery_tasks"])
app.config_from_object("django.conf:settings", namespace="CELERY")
