from django.db import models
from django.db.models import Q

from annotation.models.items import Item
from annotation.models.jobs import Job
from annotation.models.studies import Study


class Rater(models.Model):
    """One version of a machine that answers one question."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="raters", db_index=False)
    question = models.IntegerField()
    version = models.PositiveIntegerField()
    recipe = models.CharField()
    # Empty for a model that was trained here.
    name = models.CharField(blank=True)
    settings = models.JSONField(default=dict)
    scores = models.JSONField(default=dict)
    # Where its weights and snapshot lie in the file storage.
    folder = models.CharField(blank=True)
    # The one whose suggestions are shown as pre-labels.
    live = models.BooleanField(default=False)
    # Made live by a person. No automatic version displaces it.
    pinned = models.BooleanField(default=False)
    # Whether its weights and its suggestions on reference items are gone. Its snapshot always stays.
    pruned = models.BooleanField(default=False)
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="raters")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint("study", "question", "version", name="one_rater_for_each_version"),
            models.UniqueConstraint("study", "question", condition=Q(live=True), name="one_live_rater"),
        ]

    @property
    def label(self) -> str:
        return self.name or f"{self.recipe} version {self.version}"


class Suggestion(models.Model):
    """What a rater said about an item: {cell: {"value", "confidence", "probabilities": {label: p}}}."""

    # Written in bulk and deleted with their rater or item by the code, so the database need not check each.
    rater = models.ForeignKey(Rater, models.CASCADE, related_name="suggestions", db_constraint=False)
    item = models.ForeignKey(
        Item, models.CASCADE, related_name="suggestions", db_index=False, db_constraint=False
    )
    values = models.JSONField()
    batch = models.BigIntegerField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint("item", "rater", name="one_suggestion")]
