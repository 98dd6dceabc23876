from django.db import models

from annotation.models.items import Item
from annotation.models.studies import Member, Study


class Note(models.Model):
    """What a member wrote about an item. Only they and the study's reviewers can read it."""

    class Kind(models.TextChoices):
        COMMENT = "comment", "Comment"
        FLAG = "flag", "Flag"
        DISCUSSION = "discussion", "Discussion"
        RISK = "risk", "Writer may be at risk"

    study = models.ForeignKey(Study, models.CASCADE, related_name="notes")
    item = models.ForeignKey(Item, models.CASCADE, related_name="notes")
    member = models.ForeignKey(Member, models.CASCADE, related_name="notes")
    kind = models.CharField(choices=Kind)
    text = models.TextField(blank=True)
    # Names the request that made it, so that a repeat adds nothing.
    token = models.CharField(blank=True)
    created_at = models.DateTimeField(auto_now_add=True)
    closed_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["pk"]
