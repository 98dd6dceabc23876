from django.db import models
from django.db.models import Q
from django.db.models.functions import Now

from annotation.models.items import Item
from annotation.models.studies import Member, Study


class Decision(models.Model):
    """The settled value of one cell. annotation.labels.decisions says for how long it stays current."""

    # The value of `votes` for a decision from a file that does not say what it rests on. No answer reopens it.
    UNKNOWN_VOTES = 32_767

    class Rule(models.TextChoices):
        REVIEWER = "reviewer"
        UNANIMOUS = "unanimous"
        MAJORITY = "majority"
        IMPORTED = "imported"

    study = models.ForeignKey(
        Study, models.CASCADE, related_name="decisions", db_index=False, db_constraint=False
    )
    item = models.ForeignKey(Item, models.CASCADE, related_name="decisions")
    question = models.IntegerField()
    key = models.CharField()
    # None where the cell is truly ambiguous, or where it turned out not to apply.
    value = models.JSONField(null=True)
    ambiguous = models.BooleanField(db_default=False)
    rule = models.CharField(choices=Rule)
    member = models.ForeignKey(
        Member, models.CASCADE, null=True, related_name="+", db_index=False, db_constraint=False
    )
    # How many votes it rests on.
    votes = models.PositiveSmallIntegerField()
    # The job that accepted it with others, by which they can be undone together.
    batch = models.BigIntegerField(null=True)
    current = models.BooleanField(db_default=True)
    created_at = models.DateTimeField(db_default=Now())

    class Meta:
        constraints = [models.UniqueConstraint("item", "key", condition=Q(current=True), name="one_decision")]
        indexes = [
            models.Index("study", "question", condition=Q(current=True), name="current_decisions"),
            models.Index(
                "study", condition=Q(current=False, rule="reviewer"), name="ended_reviewer_decisions"
            ),
        ]
