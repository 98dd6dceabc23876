from typing import Any

from django import forms
from django.conf import settings
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm, UserCreationForm
from django.contrib.auth.models import User

from annotation.accounts.passwords import RevokeTokens

PASSWORD_HELP = "At least 8 characters, and not a common one."
TOKENS_HELP = RevokeTokens().get_help_text()
EMAIL_HELP = "Optional. For a forgotten password, and to tell owners that a writer may be at risk."


class AccountForm(UserCreationForm[User]):
    class Meta:
        model = User
        fields = ["username", "email"]

    def __init__(self, data: object = None) -> None:
        super().__init__(data)
        self.fields["email"].help_text = EMAIL_HELP
        if not settings.MAIL:
            del self.fields["email"]
        self.fields["username"].help_text = "Letters, digits and @ . + - _ only."
        self.fields["password1"].help_text = PASSWORD_HELP
        self.fields["password2"].help_text = ""


class AddressForm(forms.Form):
    """The account form of someone who signs in through their institution, and has no password here."""

    email = forms.EmailField(
        label="E-mail address",
        required=False,
        max_length=254,
        help_text="Optional. To tell you, as a study's owner, that a writer may be at risk.",
    )

    def __init__(self, user: User, data: Any) -> None:
        super().__init__(data, initial={"email": user.email})


class ProfileForm(PasswordChangeForm):
    """The address can reset the password, so changing either takes the present password."""

    email = forms.EmailField(label="E-mail address", required=False, max_length=254, help_text=EMAIL_HELP)
    field_order = ["old_password", "email"]

    def __init__(self, user: User, data: Any) -> None:
        super().__init__(user, data, initial={"email": user.email})
        self.fields["old_password"].label = "Present password"
        self.fields["new_password1"].help_text = f"Leave this empty to keep your password. {TOKENS_HELP}"
        self.fields["new_password2"].help_text = ""
        for name in ("new_password1", "new_password2"):
            self.fields[name].required = bool(
                data and (data.get("new_password1") or data.get("new_password2"))
            )


class TokenForm(forms.Form):
    name = forms.CharField(label="What is it for?", max_length=100)


class NewPasswordForm(SetPasswordForm):  # type: ignore[type-arg]
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.fields["new_password1"].help_text = f"{PASSWORD_HELP} {TOKENS_HELP}"
        self.fields["new_password2"].help_text = ""
