from django.db import models


class Submission(models.Model):
    """A form that was sent and took effect, with the response that a repeat of it gets."""

    digest = models.CharField(primary_key=True)
    # Encrypted with a key that only the same submission yields, since a page may show a token or a secret link.
    response = models.BinaryField()
    created_at = models.DateTimeField(auto_now_add=True, db_index=True)
