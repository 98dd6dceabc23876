from argparse import ArgumentParser
from dataclasses import fields
from pathlib import Path
from typing import Any

from annotation.codebooks import reading
from annotation.files import importer
from annotation.files.records import Mapping
from annotation.management import base
from annotation.management.output import whole_or_not_at_all
from annotation.models import Study
from annotation.studies import setup
from reviews.exports.formats import FORMATS


class Command(base.Command):
    help = "Create a study, import a file into it, or export it."

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        create, import_, export = (actions.add_parser(name) for name in ("create", "import", "export"))
        for action in (create, import_, export):
            action.add_argument("slug")
            action.add_argument("--json", action="store_true")

        create.add_argument("--codebook", required=True, help="a built-in codebook's name, or a YAML file")
        create.add_argument("--name", default="")
        create.add_argument("--overlap", type=int, default=2, help="how many people label each item")
        create.add_argument("--mode", choices=Study.Mode.values, default=Study.Mode.AUTO)
        create.add_argument("--seed", type=int, default=0, help="draws the reference sample and the order")

        import_.add_argument("file", type=Path)
        import_.add_argument("--annotator", help="who gave the answers that name no one")
        import_.add_argument("--encoding", help="default: utf-8")
        import_.add_argument("--without-answers", action="store_true", help="import the dialogues alone")
        for name in ("id", "role", "text", "turn", "annotator-column", "post", "group"):
            import_.add_argument(f"--{name}", metavar="COLUMN")
        import_.add_argument("--reply", dest="replies", action="append", metavar="COLUMN", help="repeatable")
        import_.add_argument(
            "--question", action="append", default=[], metavar="NAME=COLUMN", help="repeatable"
        )

        export.add_argument("--format", choices=list(FORMATS), default="jsonl")
        export.add_argument("--output", type=Path, required=True)

    def handle(self, *args: Any, action: str, **options: Any) -> None:
        self.show(options, *getattr(self, f"_{action}")(**options))

    def _create(self, slug: str, codebook: str, **options: Any) -> tuple[object, str]:
        given = {name: options[name] for name in ("name", "overlap", "mode", "seed")}
        setup.create(slug=slug, codebook=reading.find(codebook), **given)
        return {"slug": slug}, f"Created the study {slug}."

    def _import(self, slug: str, file: Path, question: list[str], **options: Any) -> tuple[object, str]:
        mapping = Mapping(**{f.name: options[f.name] for f in fields(Mapping) if options.get(f.name)})
        mapping.questions = {name: column for name, _, column in (each.partition("=") for each in question)}
        counts = importer.import_file(study=setup.named(slug), path=file, mapping=mapping)
        return counts, importer.summary(counts)

    def _export(self, slug: str, format: str, output: Path, **options: Any) -> tuple[object, str]:
        study = setup.named(slug)
        with whole_or_not_at_all(output) as partial, partial.open("wb") as file:
            file.writelines(FORMATS[format](study))
        return {"output": str(output)}, f"Wrote {output}."
