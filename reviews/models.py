from django.db import models

from annotation.models import Study


class Result(models.Model):
    """The last outcome of a slow computation. It can always be thrown away."""

    study = models.ForeignKey(
        Study, models.CASCADE, related_name="results", db_index=False, db_constraint=False
    )
    # A hash of the computation's name and settings.
    key = models.BigIntegerField()
    # The state of the study that it is true of.
    stamp = models.CharField()
    # JSON, kept as text because jsonb would reorder it.
    data = models.TextField()
    seconds = models.FloatField()
    computed_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint("study", "key", name="one_result")]
