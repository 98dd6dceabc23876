"""Whether anything is lost, done twice or left stuck while each part of the site is killed three times, and dialogues
are erased and imports undone while people answer them."""

import tempfile
from pathlib import Path

from tests.support.storm import Storm


def run():
    with tempfile.TemporaryDirectory() as folder:
        return Storm(Path(folder), annotators=50, answers=20_000, rounds=3, removals=30).run()
