from django.db import models
from django.db.models import Q
from django.db.models.functions import Lower

from annotation.models.items import Item
from annotation.models.jobs import Job
from annotation.models.studies import Study


class Rater(models.Model):
    """One version of a machine that answers one question."""

    # The recipes of those that were not trained here.
    JUDGE, IMPORTED, GUESSER = "judge", "imported", "guesser"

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

    @property
    def is_trained(self) -> bool:
        return self.recipe not in (self.JUDGE, self.IMPORTED, self.GUESSER)

    @property
    def has_weights(self) -> bool:
        return self.is_trained and bool(self.folder) and not self.pruned


class Suggestion(models.Model):
    """What a rater said about an item: {cell: {"value", "confidence", "probabilities": {label: p}}}."""

    # Written in bulk and deleted with their rater or item by the code, so the database need not check each.
    rater = models.ForeignKey(Rater, models.CASCADE, related_name="suggestions", db_constraint=False)
    item = models.ForeignKey(
        Item, models.CASCADE, related_name="suggestions", db_index=False, db_constraint=False
    )
    values = models.JSONField()
    # {cell: why a judge gave no verdict on it}
    missing = models.JSONField(null=True)
    batch = models.BigIntegerField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint("item", "rater", name="one_suggestion")]


class Responder(models.Model):
    """A machine that writes replies, with its system prompt and decoding. Its name is their source."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="responders", db_index=False)
    name = models.CharField(max_length=100)
    # Empty for a model that is only prompted.
    recipe = models.CharField(blank=True)
    settings = models.JSONField()
    scores = models.JSONField(default=dict)
    # Where its adapter and snapshot lie in the file storage.
    folder = models.CharField(blank=True)
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="responders")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint("study", Lower("name"), name="one_responder_for_each_name")]
