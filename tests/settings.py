"""The product's settings, on a data folder that lasts for one run."""

import atexit
import os
import shutil
import tempfile

os.environ["CONGRUENCE_DATA"] = tempfile.mkdtemp(prefix="congruence-test-")
os.environ["CONGRUENCE_ENCODER"] = "sentence-transformers/all-MiniLM-L6-v2"
for name in ("DATABASE_URL", "REDIS_URL", "CONGRUENCE_URL"):
    os.environ.pop(name, None)
atexit.register(shutil.rmtree, os.environ["CONGRUENCE_DATA"], ignore_errors=True)

from annotation.config.settings import *  # noqa: E402, F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
