import atexit
import os
import shutil
import tempfile


def use_new_data_folder() -> None:
    """Called before the settings are read, so that no run touches anyone's real data."""
    os.environ["CONGRUENCE_DATA"] = tempfile.mkdtemp(prefix="congruence-test-")
    for name in (
        "DATABASE_URL",
        "REDIS_URL",
        "CONGRUENCE_URL",
        "CONGRUENCE_SMTP_URL",
        "CONGRUENCE_STORAGE_URL",
        "CONGRUENCE_PROXY",
    ):
        os.environ.pop(name, None)
    atexit.register(shutil.rmtree, os.environ["CONGRUENCE_DATA"], ignore_errors=True)
