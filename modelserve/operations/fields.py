"""Short ways to write the fields of a task's form."""

from collections.abc import Callable
from typing import Any, TypeVar

from django import forms

Number = TypeVar("Number", bound=forms.IntegerField)


def _bounded(kind: type[Number]) -> Callable[..., Number]:
    def field(label: str | None, initial: float | None, low: float, high: float, help: str = "") -> Number:
        """Required if it has an initial value."""
        bounds: dict[str, Any] = {"min_value": low, "max_value": high}
        return kind(label=label, initial=initial, help_text=help, required=initial is not None, **bounds)

    return field


whole, real = _bounded(forms.IntegerField), _bounded(forms.FloatField)


def prose(label: str, help: str = "", initial: str | None = None) -> forms.CharField:
    widget = forms.Textarea({"rows": 4})
    return forms.CharField(
        label=label, required=False, max_length=50_000, help_text=help, initial=initial, widget=widget
    )
