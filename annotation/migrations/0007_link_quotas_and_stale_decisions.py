from django.db import migrations, models

# Decisions were once left current when a vote that differs from them was added or revised afterwards.
END_STALE_DECISIONS = """
UPDATE annotation_decision d SET current = false
WHERE current AND votes <> 32767 AND EXISTS (
    SELECT FROM annotation_answer a
    WHERE a.item_id = d.item_id AND a.slot_id IS NOT NULL AND a."values" -> d.key IS DISTINCT FROM d.value
      AND a."values" ? d.key
      AND (d.votes < (SELECT count(*) FROM annotation_answer
                      WHERE item_id = d.item_id AND slot_id IS NOT NULL AND "values" ? d.key)
           OR EXISTS (SELECT FROM annotation_revision r WHERE r.answer_id = a.id AND r.replaced_at > d.created_at
                      AND r."values" -> d.key IS DISTINCT FROM a."values" -> d.key)))
"""


class Migration(migrations.Migration):
    dependencies = [
        ("annotation", "0006_risk_mail_and_submissions"),
    ]

    operations = [
        migrations.AddField(
            model_name="invitation",
            name="quota",
            field=models.PositiveIntegerField(null=True),
        ),
        migrations.AddIndex(
            model_name="decision",
            index=models.Index(
                models.F("study"),
                condition=models.Q(("current", False), ("rule", "reviewer")),
                name="ended_reviewer_decisions",
            ),
        ),
        migrations.RunSQL(END_STALE_DECISIONS, migrations.RunSQL.noop),
    ]
