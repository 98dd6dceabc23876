from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django import forms
from django.core.files.uploadedfile import SimpleUploadedFile

from annotation.core.errors import Refused
from annotation.imports import side_files
from annotation.jobs import runner
from annotation.management import base
from annotation.studies import setup
from annotation.web.api import initial_of
from modelserve.operations.base import OPERATIONS, operation_named
from modelserve.responders import result_views


class Command(base.Command):
    help = "Make, run, tune or compare judges and responders, or measure dialogues."

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(dest="task", required=True)
        for name in OPERATIONS:
            task = operation_named(name)
            action = actions.add_parser(name, help=task.title.lower(), description=task.about)
            action.add_argument("slug")
            for key, field in (
                (key, field) for key, field in task.base_fields.items() if not field.widget.is_hidden
            ):
                choices = ", ".join(str(value) for value, _ in getattr(field, "choices", []) if value)
                parts = [
                    field.label,
                    choices,
                    field.help_text,
                    field.initial is not None and f"default: {field.initial}",
                ]
                how: dict[str, Any] = (
                    {"action": "store_true"} if isinstance(field, forms.BooleanField) else {}
                )
                how |= {"nargs": "+"} if isinstance(field, forms.MultipleChoiceField) else {}
                text = ". ".join(str(part).rstrip(".") for part in parts if part).replace("%", "%%")
                action.add_argument(f"--{key.replace('_', '-')}", help=text, **how)
            action.add_argument("--estimate", action="store_true", help="only say how large the work is")
            action.add_argument(
                "--agree", action="store_true", help="to send the study's text to the endpoint"
            )
            action.add_argument("--json", action="store_true")

    def handle(self, *args: Any, task: str, slug: str, **options: Any) -> None:
        kind = operation_named(task)
        given = {name: options[name] for name in kind.base_fields if options.get(name) is not None}
        files = {"file": _opened(Path(given["file"]))} if "file" in given else None
        form = kind(initial_of(kind) | given, setup.study_by_slug(slug), None, files=files)
        if not form.is_valid():
            raise Refused(
                " ".join(_problem(form, name, str(errors[0])) for name, errors in form.errors.items())
            )
        plan = {"estimate": form.estimate(), "warning": form.warning()}
        if options["estimate"]:
            passages = ("{}[{}]{}".format(*each).replace("\n", " ") for each in form.preview())
            self.show(
                options,
                plan | {"preview": form.preview()},
                "\n".join([" ".join(plan.values()).strip(), *passages]),
            )
            return
        job = form.launch(agree=options["agree"])
        if job and plan["estimate"]:
            self.stderr.write(plan["estimate"], style_func=str)
        result = runner.wait(job) if job else {"message": "Done."}
        found = result_views.blocks(job) if job and job.kind in result_views.PAGES else []
        lines = [result["message"], *(block["text"] for block in found if block["type"] == "text")]
        self.show(options, result | ({"figures": found} if found else {}), "\n".join(lines))


def _opened(path: Path) -> SimpleUploadedFile:
    try:
        with path.open("rb") as file:
            return SimpleUploadedFile(path.name, file.read(side_files.MOST_BYTES + 1))
    except OSError as error:
        raise Refused(f"Cannot read {path}: {error.strerror}.") from None


def _problem(form: forms.Form, name: str, message: str) -> str:
    if name not in form.fields:
        return message
    choices = ", ".join(str(value) for value, _ in getattr(form.fields[name], "choices", []) if value)
    return f"--{name.replace('_', '-')}: {message}" + f" The choices are: {choices}." * bool(choices)
