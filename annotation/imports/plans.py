"""A plan is a `Mapping` with all that the import proposed filled in. It is printed, saved and loaded as YAML."""

from dataclasses import asdict

import yaml

from annotation.core.errors import Refused, quoted
from annotation.imports.mapping import OPTIONS, OptionValue
from annotation.imports.readers.context import Context
from annotation.schema.codebook_files import TextLoader

# The options that are not at their defaults, by name.
Plan = dict[str, OptionValue]

MAX_BYTES = 1024**2
# These say nothing of how files are laid out, and the first two quote text that is to be masked.
NOT_SAVED = {"hide", "keep", "draw_codebook"}


def followed(context: Context) -> Plan:
    """The plan of the files read so far. It leaves out what differs between them, to be proposed for each anew."""
    file_plans = [asdict(plan) for plan in context.plans or [context.mapping]]
    plan: Plan = {}
    for name, option in OPTIONS.items():
        values = [file_plan[name] for file_plan in file_plans]
        if isinstance(option["default"], dict):
            merged = {key: part for value in values for key, part in value.items()}
            plan[name] = {
                key: part
                for key, part in merged.items()
                if all(value.get(key, part) == part for value in values)
            }
        elif all(value == values[0] for value in values):
            plan[name] = values[0]
    return {
        name: value
        for name, value in plan.items()
        if value != OPTIONS[name]["default"] and name not in NOT_SAVED
    }


def as_yaml(plan: Plan) -> str:
    return yaml.safe_dump(plan, sort_keys=False, allow_unicode=True, width=1_000)


def from_yaml(content: bytes) -> Plan:
    """JSON is YAML too."""
    if len(content) > MAX_BYTES:
        raise Refused("A plan is 1 MB at most.")
    try:
        parsed = yaml.load(content, TextLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise Refused(f"The plan is not valid YAML or JSON: {error}") from None
    if not isinstance(parsed, dict):
        raise Refused("A plan is a list of options with their values, such as `row_is: turn`.")
    return {name: _checked_value(name, value) for name, value in parsed.items()}


def _checked_value(name: str, value: object) -> OptionValue:
    if name not in OPTIONS:
        raise Refused(f"The plan has {quoted(name)}, which is not an option of an import.")
    default = OPTIONS[name]["default"]
    if isinstance(default, bool):
        if isinstance(value, str) and value.lower() in ("true", "false"):
            return value.lower() == "true"
        raise Refused(f"In the plan, {name} must be true or false.")
    if isinstance(default, str):
        if isinstance(value, str):
            return value
        raise Refused(f"In the plan, {name} must be one text.")
    if isinstance(default, list):
        if isinstance(value, list) and all(isinstance(element, str) for element in value):
            return value
        raise Refused(f"In the plan, {name} must be a list of texts.")
    if isinstance(value, dict) and all(isinstance(element, str) for element in value.values()):
        return value
    raise Refused(f"In the plan, {name} must give a text for each name.")


def overridden(plan: Plan, changes: Plan) -> Plan:
    """Dictionaries are changed entry by entry."""
    merged = plan | changes
    for name, value in changes.items():
        if isinstance(value, dict) and isinstance(earlier := plan.get(name), dict):
            merged[name] = earlier | value
    return merged
