from django.db import migrations


class Migration(migrations.Migration):
    """A version no longer records that another was pinned, since that stayed on its page after the pin had gone."""

    dependencies = [("modelserve", "0002_judges_and_responders")]
    operations = [
        migrations.RunSQL(
            """UPDATE annotation_rater SET scores = scores - 'held_back'
               WHERE scores ->> 'held_back' LIKE '% is pinned.'""",
            migrations.RunSQL.noop,
        )
    ]
