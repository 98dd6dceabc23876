from django.conf import settings
from django.db import migrations, models
from django.db.migrations.state import StateApps

from annotation.core import encryption


def encrypt_keys(apps: StateApps, _: object) -> None:
    for endpoint in apps.get_model("modelserve", "Endpoint").objects.all():
        endpoint.key = encryption.encrypt(endpoint.key)
        endpoint.save(update_fields=["key"])


def decrypt_keys(apps: StateApps, _: object) -> None:
    for endpoint in apps.get_model("modelserve", "Endpoint").objects.all():
        endpoint.key = encryption.decrypt(endpoint.key, settings.SECRET_KEY)
        endpoint.save(update_fields=["key"])


class Migration(migrations.Migration):
    dependencies = [("modelserve", "0003_pins_are_not_scores")]
    operations = [
        migrations.AddField("endpoint", "unsupported", models.JSONField(default=list)),
        migrations.AlterField("endpoint", "key", models.TextField(blank=True)),
        migrations.RunPython(encrypt_keys, decrypt_keys),
        migrations.AlterField("endpoint", "key", encryption.EncryptedField(blank=True)),
    ]
