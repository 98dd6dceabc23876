"""A column that is encrypted with the site's secret key, so that a copy of the database alone does not give it away."""

from base64 import urlsafe_b64encode
from collections.abc import Callable

from cryptography.fernet import Fernet, InvalidToken
from django.conf import settings
from django.db import models
from django.utils.crypto import salted_hmac

from annotation.core.hooks import Hook

# Called after a restore, with the backup's secret key, which the site may not share.
AFTER_RESTORE = Hook[Callable[[str], None]]()


class Ciphertext(str):
    """A value that was encrypted with another secret key. Saving it leaves it as it was."""


def encrypt(text: str) -> str:
    return _cipher(settings.SECRET_KEY).encrypt(text.encode()).decode() if text else ""


def decrypt(stored: str, secret_key: str) -> str:
    """Returns a `Ciphertext` if the secret key does not open it."""
    try:
        return _cipher(secret_key).decrypt(stored.encode()).decode() if stored else ""
    except InvalidToken:
        return Ciphertext(stored)


def _cipher(secret_key: str) -> Fernet:
    derived_key = salted_hmac("encrypted field", "", secret=secret_key, algorithm="sha256").digest()
    return Fernet(urlsafe_b64encode(derived_key))


class EncryptedField(models.TextField[str, str]):
    """The same text encrypts differently each time, so rows cannot be looked up by it."""

    def from_db_value(self, stored: str, *_: object) -> str:
        return decrypt(stored, settings.SECRET_KEY)

    def get_prep_value(self, value: object) -> str:
        return str(value) if isinstance(value, Ciphertext) else encrypt(str(value))
