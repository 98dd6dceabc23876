"""The product's own settings, on a data folder that lasts for one run."""

from tests.support import scratch

scratch.use_new_data_folder()

from annotation.config.settings import *  # noqa: E402, F403

ALLOWED_HOSTS = [*ALLOWED_HOSTS, "testserver"]  # noqa: F405
