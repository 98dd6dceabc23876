import django.db.models.deletion
import django.db.models.functions.datetime
from django.db import migrations, models

# Mail that an earlier release had queued, or had failed to send, goes out under the new rules.
QUEUE_UNSENT_MAIL = """
INSERT INTO annotation_riskmail (owner_id, note_id, failures, error)
SELECT m.id, n.id, 0, '' FROM annotation_note n
JOIN annotation_member m ON m.study_id = n.study_id AND m.role = 'owner' AND m.state <> 'removed'
JOIN auth_user u ON u.id = m.user_id AND u.email <> ''
WHERE n.kind = 'risk' AND n.closed_at IS NULL
  AND (SELECT state FROM annotation_job WHERE study_id = n.study_id AND kind = 'alert' ORDER BY id DESC LIMIT 1) <> 'done'
"""


class Migration(migrations.Migration):
    dependencies = [
        ("annotation", "0005_excused_attempts"),
    ]

    operations = [
        migrations.CreateModel(
            name="Submission",
            fields=[
                ("digest", models.CharField(primary_key=True, serialize=False)),
                ("response", models.BinaryField()),
                ("created_at", models.DateTimeField(auto_now_add=True, db_index=True)),
            ],
        ),
        migrations.CreateModel(
            name="RiskMail",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("due_at", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ("claimed_until", models.DateTimeField(null=True)),
                ("failures", models.PositiveIntegerField(default=0)),
                ("error", models.CharField(blank=True)),
                (
                    "note",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="mails",
                        to="annotation.note",
                    ),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="risk_mails",
                        to="annotation.member",
                    ),
                ),
            ],
        ),
        migrations.RunSQL(QUEUE_UNSENT_MAIL, migrations.RunSQL.noop),
    ]
