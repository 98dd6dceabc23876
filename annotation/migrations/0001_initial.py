import django.contrib.postgres.fields
import django.db.models.deletion
import django.db.models.functions.datetime
import django.db.models.functions.text
from django.conf import settings
from django.db import migrations, models

import annotation.schema.care_defaults


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Dialogue",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField()),
                ("turns", models.JSONField()),
                ("candidates", models.JSONField(default=list)),
                ("meta", models.JSONField(default=dict)),
                ("reference", models.BooleanField()),
                ("fingerprint", models.BigIntegerField()),
                ("group", models.BigIntegerField()),
                ("batch", models.BigIntegerField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Job",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("kind", models.CharField()),
                ("params", models.JSONField(default=dict)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("draft", "Draft"),
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="queued",
                    ),
                ),
                ("progress", models.FloatField(default=0)),
                ("step", models.CharField(blank=True)),
                ("log", models.TextField(blank=True)),
                ("result", models.JSONField(default=dict)),
                ("error", models.TextField(blank=True)),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("heartbeat", models.DateTimeField(null=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("finished_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Round",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("name", models.CharField(max_length=100)),
                ("overlap", models.PositiveSmallIntegerField(default=2)),
                (
                    "questions",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.IntegerField(), default=list, size=None
                    ),
                ),
                ("is_open", models.BooleanField(default=True)),
                ("sampling", models.TextField(blank=True)),
            ],
            options={
                "ordering": ["number"],
            },
        ),
        migrations.CreateModel(
            name="Study",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("slug", models.SlugField(unique=True)),
                ("name", models.CharField(max_length=200)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("codebook_version", models.PositiveIntegerField(default=1)),
                (
                    "mode",
                    models.CharField(
                        choices=[
                            ("auto", "By size: blind up to 1,000 dialogues, assisted past that"),
                            ("blind", "Blind: random order, no pre-labels"),
                            ("assisted", "Assisted: a model ranks and pre-labels working items"),
                        ],
                        default="auto",
                    ),
                ),
                ("assisted_at", models.DateTimeField(null=True)),
                ("seed", models.BigIntegerField(default=0)),
                ("reference_target", models.PositiveIntegerField(default=300)),
                ("dialogue_count", models.PositiveIntegerField(default=0)),
                ("changes", models.BigIntegerField(default=0)),
                ("is_sample", models.BooleanField(default=False)),
                ("tiebreak", models.BooleanField(default=False)),
                ("quota", models.PositiveIntegerField(default=0)),
                ("pass_mark", models.PositiveSmallIntegerField(default=70)),
                ("gold_one_in", models.PositiveSmallIntegerField(default=20)),
                (
                    "checks",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(), default=list, size=None
                    ),
                ),
                ("learning", models.JSONField(default=dict)),
                (
                    "alerts",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(), default=list, size=None
                    ),
                ),
                (
                    "erased",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.BigIntegerField(), default=list, size=None
                    ),
                ),
                ("codes", models.JSONField(default=dict)),
                (
                    "notice",
                    models.TextField(
                        default="You will read conversations in which people describe hard things: grief, anxiety, abuse, self-harm and thoughts of suicide. Some may stay with you afterwards.\n\n- Taking part is your choice, and you can stop at any time.\n- You can pass over any item with **I can't read this one**. You need give no reason, and it never counts against you.\n- The study records your answers, your comments and the time that each item takes.\n- The people who wrote these texts cannot be contacted from here. If one seems to be in danger, flag the item.\n\nIf the work affects you, stop and tell the study's owner or someone you trust."
                    ),
                ),
                ("topics", models.JSONField(default=annotation.schema.care_defaults.topics)),
                ("break_minutes", models.PositiveSmallIntegerField(default=45)),
                ("daily_minutes", models.PositiveSmallIntegerField(default=240)),
            ],
        ),
        migrations.CreateModel(
            name="Item",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("turn", models.PositiveIntegerField(null=True)),
                (
                    "candidates",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.SmallIntegerField(), default=list, size=None
                    ),
                ),
                ("draw", models.FloatField()),
                (
                    "use",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("practice", "Practice: comes first, and shows the expected answer afterwards"),
                            ("qualifying", "Qualifying: an annotator must pass these before labelling"),
                            ("gold", "Gold: hidden among ordinary items, and scored"),
                            ("example", "Example: quoted in the codebook, and no longer handed out"),
                        ],
                        db_default="",
                    ),
                ),
                ("expected", models.JSONField(null=True)),
                ("feedback", models.TextField(blank=True, db_default="")),
                (
                    "dialogue",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="items",
                        to="annotation.dialogue",
                    ),
                ),
                (
                    "round",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="items",
                        to="annotation.round",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Member",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=150)),
                (
                    "role",
                    models.CharField(
                        choices=[
                            ("annotator", "Annotator"),
                            ("researcher", "Researcher"),
                            ("owner", "Owner"),
                        ],
                        default="annotator",
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[("active", "Active"), ("paused", "Paused"), ("removed", "Removed")],
                        default="active",
                    ),
                ),
                ("served", models.PositiveIntegerField(default=0)),
                ("answered", models.PositiveIntegerField(default=0)),
                ("changes", models.BigIntegerField(default=0)),
                ("quota", models.PositiveIntegerField(null=True)),
                ("qualified", models.BooleanField(null=True)),
                ("prolific", models.CharField(blank=True)),
                ("consented_at", models.DateTimeField(null=True)),
                (
                    "avoids",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(), default=list, size=None
                    ),
                ),
                (
                    "declined",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.BigIntegerField(), default=list, size=None
                    ),
                ),
                ("daily_minutes", models.PositiveSmallIntegerField(default=0)),
                ("day_began", models.DateTimeField(null=True)),
                ("day_seconds", models.FloatField(default=0)),
                (
                    "user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="members",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="members",
                        to="annotation.study",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Answer",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("values", models.JSONField()),
                ("clean_values", models.JSONField()),
                ("codebook_version", models.PositiveIntegerField()),
                ("seconds", models.FloatField(null=True)),
                ("score", models.FloatField(null=True)),
                ("token", models.CharField(blank=True, db_default="")),
                ("imported", models.BooleanField(db_default=False)),
                ("batch", models.BigIntegerField(null=True)),
                ("created_at", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                (
                    "item",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="answers",
                        to="annotation.item",
                    ),
                ),
                (
                    "member",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="answers",
                        to="annotation.member",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Revision",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("values", models.JSONField()),
                ("codebook_version", models.PositiveIntegerField()),
                ("token", models.CharField(blank=True)),
                ("replaced_at", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                (
                    "answer",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="revisions",
                        to="annotation.answer",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Slot",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("expires_at", models.DateTimeField(null=True)),
                ("on_screen", models.BooleanField(db_default=False)),
                ("sampled", models.BooleanField(db_default=False)),
                ("priority", models.FloatField(db_default=0)),
                (
                    "passed",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.BigIntegerField(), db_default=[], size=None
                    ),
                ),
                ("tiebreak", models.BooleanField(db_default=False)),
                ("surplus", models.BooleanField(db_default=False)),
                (
                    "item",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="slots",
                        to="annotation.item",
                    ),
                ),
                (
                    "member",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="slots",
                        to="annotation.member",
                    ),
                ),
                (
                    "round",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        to="annotation.round",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="answer",
            name="slot",
            field=models.OneToOneField(
                db_constraint=False,
                null=True,
                on_delete=django.db.models.deletion.RESTRICT,
                to="annotation.slot",
            ),
        ),
        migrations.AddField(
            model_name="round",
            name="study",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="rounds",
                to="annotation.study",
            ),
        ),
        migrations.CreateModel(
            name="Rater",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("question", models.IntegerField()),
                ("version", models.PositiveIntegerField()),
                ("recipe", models.CharField()),
                ("name", models.CharField(blank=True)),
                ("settings", models.JSONField(default=dict)),
                ("scores", models.JSONField(default=dict)),
                ("folder", models.CharField(blank=True)),
                ("live", models.BooleanField(default=False)),
                ("pinned", models.BooleanField(default=False)),
                ("pruned", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "job",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="raters",
                        to="annotation.job",
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="raters",
                        to="annotation.study",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Note",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("comment", "Comment"),
                            ("flag", "Flag"),
                            ("discussion", "Discussion"),
                            ("risk", "Writer may be at risk"),
                        ]
                    ),
                ),
                ("text", models.TextField(blank=True)),
                ("token", models.CharField(blank=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("closed_at", models.DateTimeField(null=True)),
                (
                    "item",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="notes",
                        to="annotation.item",
                    ),
                ),
                (
                    "member",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="notes",
                        to="annotation.member",
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="notes",
                        to="annotation.study",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.AddField(
            model_name="job",
            name="study",
            field=models.ForeignKey(
                db_constraint=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="jobs",
                to="annotation.study",
            ),
        ),
        migrations.CreateModel(
            name="Invitation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", models.CharField(unique=True)),
                (
                    "role",
                    models.CharField(
                        choices=[("annotator", "Annotator"), ("researcher", "Researcher"), ("owner", "Owner")]
                    ),
                ),
                ("prolific", models.BooleanField(default=False)),
                ("uses_left", models.PositiveIntegerField(default=1)),
                ("expires_at", models.DateTimeField()),
                (
                    "member",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="annotation.member",
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="invitations",
                        to="annotation.study",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("actor", models.CharField(blank=True)),
                ("action", models.CharField()),
                ("detail", models.CharField()),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "study",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="events",
                        to="annotation.study",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="dialogue",
            name="study",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="dialogues",
                to="annotation.study",
            ),
        ),
        migrations.CreateModel(
            name="Decision",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("question", models.IntegerField()),
                ("key", models.CharField()),
                ("value", models.JSONField(null=True)),
                ("ambiguous", models.BooleanField(db_default=False)),
                (
                    "rule",
                    models.CharField(
                        choices=[
                            ("reviewer", "Reviewer"),
                            ("unanimous", "Unanimous"),
                            ("majority", "Majority"),
                            ("imported", "Imported"),
                        ]
                    ),
                ),
                ("votes", models.PositiveSmallIntegerField()),
                ("batch", models.BigIntegerField(null=True)),
                ("current", models.BooleanField(db_default=True)),
                ("created_at", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                (
                    "item",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="decisions",
                        to="annotation.item",
                    ),
                ),
                (
                    "member",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="annotation.member",
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="decisions",
                        to="annotation.study",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="CodebookVersion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("spec", models.JSONField()),
                ("summary", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "study",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="codebook_versions",
                        to="annotation.study",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Suggestion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("values", models.JSONField()),
                ("batch", models.BigIntegerField(null=True)),
                (
                    "item",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="suggestions",
                        to="annotation.item",
                    ),
                ),
                (
                    "rater",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="suggestions",
                        to="annotation.rater",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Token",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                ("digest", models.CharField(unique=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tokens",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Lease",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("open", "Open"),
                            ("answered", "Answered"),
                            ("skipped", "Skipped"),
                            ("returned", "Returned"),
                            ("declined", "Declined"),
                            ("avoided", "Avoided"),
                            ("passed", "Passed"),
                        ],
                        default="open",
                    ),
                ),
                ("leased_at", models.DateTimeField(auto_now_add=True)),
                ("is_clean", models.BooleanField()),
                ("codebook_version", models.PositiveIntegerField()),
                (
                    "order",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.SmallIntegerField(), default=list, size=None
                    ),
                ),
                ("suggestion", models.JSONField(null=True)),
                ("withheld", models.BooleanField(default=False)),
                ("draft", models.JSONField(null=True)),
                ("reason", models.CharField(blank=True)),
                (
                    "item",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="leases",
                        to="annotation.item",
                    ),
                ),
                (
                    "member",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="leases",
                        to="annotation.member",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(
                        models.F("member"),
                        models.F("state"),
                        condition=models.Q(("state", "answered"), _negated=True),
                        name="unanswered_leases",
                    )
                ],
                "constraints": [
                    models.UniqueConstraint(
                        models.F("member"), models.F("item"), name="one_lease_for_member_and_item"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Exposure",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("turn", models.PositiveIntegerField(null=True)),
                (
                    "dialogue",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="annotation.dialogue",
                    ),
                ),
                (
                    "member",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="exposures",
                        to="annotation.member",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        models.F("member"),
                        models.F("dialogue"),
                        models.F("turn"),
                        name="one_exposure",
                        nulls_distinct=False,
                    )
                ],
            },
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(
                models.F("round"),
                models.F("use"),
                condition=models.Q(("use", ""), _negated=True),
                name="checks",
            ),
        ),
        migrations.AddConstraint(
            model_name="item",
            constraint=models.UniqueConstraint(
                models.F("dialogue"),
                models.F("round"),
                models.F("turn"),
                name="one_item",
                nulls_distinct=False,
            ),
        ),
        migrations.AddIndex(
            model_name="slot",
            index=models.Index(models.F("item"), name="slots_of_item"),
        ),
        migrations.AddIndex(
            model_name="slot",
            index=models.Index(
                models.F("round"),
                models.F("sampled"),
                models.F("priority"),
                condition=models.Q(("member", None)),
                name="open_slots",
            ),
        ),
        migrations.AddIndex(
            model_name="slot",
            index=models.Index(
                models.F("round"),
                models.F("expires_at"),
                condition=models.Q(("expires_at__isnull", False)),
                name="held_slots",
            ),
        ),
        migrations.AddConstraint(
            model_name="slot",
            constraint=models.UniqueConstraint(
                models.F("member"),
                models.F("item"),
                condition=models.Q(("member__isnull", False)),
                name="one_slot_for_member_and_item",
            ),
        ),
        migrations.AddIndex(
            model_name="answer",
            index=models.Index(
                models.F("member"),
                models.F("created_at"),
                condition=models.Q(("imported", False)),
                name="recent_answers",
            ),
        ),
        migrations.AddIndex(
            model_name="answer",
            index=models.Index(
                models.F("member"), condition=models.Q(("score__isnull", False)), name="scored_answers"
            ),
        ),
        migrations.AddConstraint(
            model_name="answer",
            constraint=models.UniqueConstraint(
                models.F("member"), models.F("item"), name="one_answer_for_member_and_item"
            ),
        ),
        migrations.AddConstraint(
            model_name="round",
            constraint=models.UniqueConstraint(
                models.F("study"), models.F("number"), name="one_round_for_each_number"
            ),
        ),
        migrations.AddConstraint(
            model_name="rater",
            constraint=models.UniqueConstraint(
                models.F("study"),
                models.F("question"),
                models.F("version"),
                name="one_rater_for_each_version",
            ),
        ),
        migrations.AddConstraint(
            model_name="rater",
            constraint=models.UniqueConstraint(
                models.F("study"),
                models.F("question"),
                condition=models.Q(("live", True)),
                name="one_live_rater",
            ),
        ),
        migrations.AddConstraint(
            model_name="member",
            constraint=models.UniqueConstraint(
                models.F("study"),
                django.db.models.functions.text.Lower("name"),
                name="one_member_for_each_name",
            ),
        ),
        migrations.AddConstraint(
            model_name="member",
            constraint=models.UniqueConstraint(
                models.F("study"), models.F("user"), name="one_member_for_each_user"
            ),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(
                models.F("state"),
                condition=models.Q(("state__in", ["queued", "running"])),
                name="active_jobs",
            ),
        ),
        migrations.AddConstraint(
            model_name="dialogue",
            constraint=models.UniqueConstraint(
                models.F("study"), models.F("key"), name="one_dialogue_for_each_key"
            ),
        ),
        migrations.AddIndex(
            model_name="decision",
            index=models.Index(
                models.F("study"),
                models.F("question"),
                condition=models.Q(("current", True)),
                name="current_decisions",
            ),
        ),
        migrations.AddConstraint(
            model_name="decision",
            constraint=models.UniqueConstraint(
                models.F("item"), models.F("key"), condition=models.Q(("current", True)), name="one_decision"
            ),
        ),
        migrations.AddConstraint(
            model_name="codebookversion",
            constraint=models.UniqueConstraint(
                models.F("study"), models.F("number"), name="one_codebook_version"
            ),
        ),
        migrations.AddConstraint(
            model_name="suggestion",
            constraint=models.UniqueConstraint(models.F("item"), models.F("rater"), name="one_suggestion"),
        ),
    ]
