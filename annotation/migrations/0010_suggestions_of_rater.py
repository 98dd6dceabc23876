import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("annotation", "0009_partial_slots_and_dialogue_revisions"),
    ]

    operations = [
        migrations.AlterField(
            model_name="suggestion",
            name="rater",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="suggestions",
                to="annotation.rater",
            ),
        ),
        migrations.AddIndex(
            model_name="suggestion",
            index=models.Index(models.F("rater"), models.F("item"), name="suggestions_of_rater"),
        ),
    ]
