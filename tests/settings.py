"""The product's settings, with a small encoder, on a data folder that lasts for one run."""

import os

from tests.support import scratch

scratch.use_new_data_folder()
os.environ["CONGRUENCE_ENCODER"] = "sentence-transformers/all-MiniLM-L6-v2"

from annotation.config.settings import *  # noqa: E402, F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
