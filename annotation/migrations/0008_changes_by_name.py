from django.db import migrations

# A job that changes a study once stored the Python path of its function. It now stores the last part alone.
NAME_CHANGES = """
UPDATE annotation_job
SET params = jsonb_set(params, '{change}', to_jsonb(substring(params ->> 'change' FROM '[^.]+$')))
WHERE kind = 'change' AND params ->> 'change' LIKE '%.%'
"""


class Migration(migrations.Migration):
    dependencies = [
        ("annotation", "0007_link_quotas_and_stale_decisions"),
    ]

    operations = [
        migrations.RunSQL(NAME_CHANGES, migrations.RunSQL.noop),
    ]
