from django.db import models
from django.db.models.functions import Now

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


class RiskMail(models.Model):
    """Word of a risk flag that has not reached an owner yet. The row is deleted once it has."""

    owner = models.ForeignKey(Member, models.CASCADE, related_name="risk_mails")
    # Unchecked by the database, so that the mail still goes if the dialogue is erased meanwhile.
    note = models.ForeignKey(Note, models.DO_NOTHING, related_name="mails", db_constraint=False)
    due_at = models.DateTimeField(db_default=Now())
    # While a worker is sending it. If that worker dies, another takes over afterwards.
    claimed_until = models.DateTimeField(null=True)
    failures = models.PositiveIntegerField(default=0)
    # Why the last try failed, for the study's owners.
    error = models.CharField(blank=True)
