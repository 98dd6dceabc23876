from argparse import ArgumentParser
from typing import Any, cast

from annotation.jobs import runner
from annotation.management import base
from annotation.studies import setup
from modelserve.active_learning import replay_job
from modelserve.active_learning.replay_results import ReplayResult
from modelserve.training import overview_blocks


class Command(base.Command):
    help = "Rerun a labelled study under each strategy, and show what each would have saved."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("slug")
        parser.add_argument("--question", required=True)
        parser.add_argument("--json", action="store_true")

    def handle(self, *args: Any, slug: str, question: str, **options: Any) -> None:
        study = setup.study_by_slug(slug)
        job = replay_job.start(study=study, question=study.codebook.named(question))
        strategies = cast(ReplayResult, runner.wait(job))["strategies"]
        rows = [overview_blocks.SAVINGS_HEADER, *overview_blocks.savings_rows(strategies)]
        self.show(
            options,
            {"strategies": strategies},
            "\n".join("".join(f"{cell:<16}" for cell in row).rstrip() for row in rows),
        )
