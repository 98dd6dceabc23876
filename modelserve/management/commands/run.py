from argparse import ArgumentParser
from typing import Any

from django import forms

from annotation.api.base import initial_of
from annotation.errors import Refused
from annotation.jobs import runner
from annotation.management import base
from annotation.studies import setup
from modelserve import tasks


class Command(base.Command):
    help = "Make a judge or a responder, or set one to work."

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(dest="task", required=True)
        for name in tasks.TASKS:
            task = tasks.named(name)
            action = actions.add_parser(name, help=task.title.lower(), description=task.about)
            action.add_argument("slug")
            for key, field in task.base_fields.items():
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
        kind = tasks.named(task)
        given = {name: options[name] for name in kind.base_fields if options[name] is not None}
        form = kind(initial_of(kind) | given, setup.named(slug), None)
        if not form.is_valid():
            raise Refused(
                " ".join(_problem(form, name, str(errors[0])) for name, errors in form.errors.items())
            )
        plan = {"estimate": form.estimate(), "warning": form.warning()}
        if options["estimate"]:
            self.show(options, plan, " ".join(plan.values()).strip())
            return
        job = form.launch(agree=options["agree"])
        if job:
            self.stderr.write(plan["estimate"], style_func=str)
        result = runner.wait(job) if job else {"message": "Done."}
        self.show(options, result, result["message"])


def _problem(form: forms.Form, name: str, message: str) -> str:
    if name not in form.fields:
        return message
    choices = ", ".join(str(value) for value, _ in getattr(form.fields[name], "choices", []) if value)
    return f"--{name.replace('_', '-')}: {message}" + f" The choices are: {choices}." * bool(choices)
