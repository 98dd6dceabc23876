import zipfile
from argparse import ArgumentParser
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from django.db import transaction

from annotation.core.errors import Refused
from annotation.core.output import whole_or_not_at_all
from annotation.erasure import removal
from annotation.imports import codebook_inference, undoing, uploads
from annotation.imports.mapping import OPTIONS, Mapping, pairs
from annotation.imports.sources import Source
from annotation.management import base
from annotation.models import Study
from annotation.schema import codebook_files
from annotation.studies import setup
from reviews.exports import archive, formats
from reviews.exports.dialogues import Export

ACTIONS = {
    "create": "create a study",
    "import": "import dialogues, answers or both",
    "undo": "undo the latest import",
    "export": "write a study out",
    "restore": "make a study from an archive",
    "erase": "erase a dialogue, and list what still carries it",
}
Outcome = tuple[object, str]


class Command(base.Command):
    help = "Create a study, move files into and out of it, or erase a dialogue."

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        create, import_, _, export, restore, erase = found = [
            actions.add_parser(name, help=text) for name, text in ACTIONS.items()
        ]
        for action in found:
            action.add_argument("slug")
            action.add_argument("--json", action="store_true")

        origin = create.add_mutually_exclusive_group(required=True)
        origin.add_argument("--codebook", help="a built-in codebook's name, or a YAML file")
        origin.add_argument(
            "--from",
            dest="files",
            nargs="+",
            type=Path,
            help="draw the codebook from these files' labels, and import them",
        )
        create.add_argument("--name", default="")
        create.add_argument("--overlap", type=int, default=2, help="how many people label each item")
        create.add_argument("--mode", choices=Study.Mode.values, default=Study.Mode.AUTO)
        create.add_argument("--seed", type=int, default=0, help="draws the reference sample and the order")

        import_.add_argument("files", nargs="+", type=Path, help="files, folders or zips")
        for action in (import_, create):
            group = action.add_argument_group("how to read the files")
            for name, option in OPTIONS.items():
                flag, default = f"--{option['flag'] or name.replace('_', '-')}", option["default"]
                how: dict[str, Any] = {
                    "metavar": option["form"] or ("COLUMN" if option["column"] else "TEXT")
                }
                how = (
                    {"action": "store_true"}
                    if default is False
                    else how
                    if isinstance(default, str)
                    else how | {"action": "append"}
                )
                group.add_argument(flag, dest=name, help=option["label"], **how)

        export.add_argument("--format", choices=list(formats.FORMATS), default="jsonl")
        export.add_argument(
            "--output", type=Path, required=True, help="for a dataset, a new folder or a .zip"
        )
        export.add_argument(
            "--table", choices=formats.TABLE_NAMES, default="answers", help="for csv and parquet"
        )
        export.add_argument("--question", default="", help="for pairs")
        export.add_argument("--rater", default="", help="for pairs: a judge's name, in place of people")
        export.add_argument(
            "--weights", default="", help="for pairs: ratings to rank by, as neutrality=1.5,helpfulness=1"
        )
        export.add_argument("--names", action="store_true", help="annotators' own names, not pseudonyms")
        restore.add_argument("file", type=Path)
        erase.add_argument("id")

    def handle(self, *args: Any, action: str, **options: Any) -> None:
        self.show(options, *getattr(self, f"_{action}")(**options))

    def _create(self, slug: str, codebook: str | None, files: list[Path] | None, **options: Any) -> Outcome:
        given = {name: options[name] for name in ("name", "overlap", "mode", "seed")}
        if not files:
            setup.create(slug=slug, codebook=codebook_files.find(codebook or ""), **given)
            return {"slug": slug}, f"Created the study {slug}."
        drawn = codebook_inference.infer_codebook(
            [Source(path.name, path) for path in files], _mapping(options)
        )
        with transaction.atomic():
            study = setup.create(slug=slug, codebook=drawn, **given)
            result = uploads.import_now(study=study, paths=files, mapping=_mapping(options))
        questions = ", ".join(f"{question.name} ({question.kind})" for question in drawn.questions)
        return {
            "slug": slug,
            **result,
        }, f"Created the study {slug}, with the questions {questions}.\n{result['message']}"

    def _import(self, slug: str, files: list[Path], **options: Any) -> Outcome:
        result = uploads.import_now(study=setup.study_by_slug(slug), paths=files, mapping=_mapping(options))
        return result, result["message"]

    def _undo(self, slug: str, **options: Any) -> Outcome:
        done = (
            setup.study_by_slug(slug)
            .jobs.filter(kind="import", state="done")
            .exclude(result__has_key="undone")
        )
        if (job := done.order_by("finished_at").last()) is None:
            raise Refused("The study has no import to undo.")
        about_models = undoing.undo(job=job)
        return {
            "job": job.pk
        }, f"Undid the import of {', '.join(job.params['names'])}. {about_models}".strip()

    def _export(self, slug: str, format: str, output: Path, **options: Any) -> Outcome:
        export = Export(
            setup.study_by_slug(slug),
            **{name: options[name] for name in ("names", "table", "question", "rater", "weights")},
        )
        as_folder = format == "dataset" and output.suffix != ".zip"
        with (
            whole_or_not_at_all(output, folder=as_folder) as partial,
            TemporaryFile() if as_folder else partial.open("wb") as file,
        ):
            file.writelines(formats.stream(export, format))
            if as_folder:
                zipfile.ZipFile(file).extractall(partial)
        return {"output": str(output)}, f"Wrote {output}."

    def _restore(self, slug: str, file: Path, **options: Any) -> Outcome:
        archive.restore(slug=slug, path=file)
        return {"slug": slug}, f"Restored the study {slug}. Invite its members again under Team."

    def _erase(self, slug: str, id: str, **options: Any) -> Outcome:
        remaining = removal.erase(study=setup.study_by_slug(slug), key=id)
        return dict(remaining), removal.summary(remaining)


def _mapping(options: dict[str, Any]) -> Mapping:
    given = {name: options[name] for name in OPTIONS if options[name]}
    given = {name: pairs(value) if OPTIONS[name]["default"] == {} else value for name, value in given.items()}
    return Mapping(**given)
