from django.db import models

from annotation.models import Study


class Feature(models.Model):
    """A frozen encoder's vector for a text, as 16-bit floats. Every worker shares these."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="+", db_index=False, db_constraint=False)
    # A hash of the encoder's name and the text.
    digest = models.BigIntegerField()
    vector = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint("study", "digest", name="one_feature")]
