"""Background work: how a job is declared, queued, run by Celery, retried and shown."""
