from django.db import models

from annotation.models.items import Dialogue
from annotation.models.studies import Study


class Measure(models.Model):
    """The latest run of one measure over a study's dialogues."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="measures", db_index=False)
    kind = models.CharField()
    settings = models.JSONField(default=dict)
    # The numbers that it gives for a dialogue, each as the fields of annotation.labels.measures.Series.
    series = models.JSONField(default=list)
    # Sentences on how it was made, and on how far to trust it.
    notes = models.JSONField(default=list)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint("study", "kind", name="one_measure_of_each_kind")]


class Measurement(models.Model):
    measure = models.ForeignKey(Measure, models.CASCADE, related_name="measurements", db_constraint=False)
    dialogue = models.ForeignKey(
        Dialogue, models.CASCADE, related_name="measurements", db_index=False, db_constraint=False
    )
    # {series: number}
    values = models.JSONField()
    # A list of `labels.measures.Line`, to draw beside the conversation.
    lines = models.JSONField()
    # Why it has no values, or lacks some.
    reason = models.CharField(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint("dialogue", "measure", name="one_measurement")]
