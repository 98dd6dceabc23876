"""Whether anything is lost or done twice while each part of the site is killed, three times over."""

import tempfile
from pathlib import Path

from tests.support.storm import Storm


def run():
    with tempfile.TemporaryDirectory() as folder:
        return Storm(Path(folder), annotators=50, answers=20_000, rounds=3).run()
