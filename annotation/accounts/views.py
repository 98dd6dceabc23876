from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth import views as auth
from django.contrib.auth.decorators import login_required
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm, UserCreationForm
from django.contrib.auth.models import User
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse_lazy

from annotation.accounts import authentication, invitations, prolific
from annotation.accounts.passwords import RevokeTokens
from annotation.alerts import risks
from annotation.core.errors import Refused
from annotation.models import Role
from annotation.web.pages import absolute_url, posted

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


def join(request: HttpRequest, token: str) -> HttpResponse:
    try:
        with transaction.atomic():
            invitation, form = invitations.find(token), AccountForm(posted(request))
            if request.method != "POST" or not (request.user.is_authenticated or form.is_valid()):
                return render(
                    request,
                    "accounts/join.html",
                    {"invitation": invitation, "form": form, "oidc": settings.OIDC["issuer"]},
                )
            user = request.user if isinstance(request.user, User) else form.save()
            invitations.accept(invitation=invitation, user=user)
    except Refused as refusal:
        if isinstance(request.user, User) and invitations.has_admitted(token, request.user):
            return redirect("home")
        return _dead_link(request, refusal)
    authentication.sign_in(request, user)
    if invitation.study is None:
        return redirect("home")
    return redirect("label" if invitation.role == Role.ANNOTATOR else "study", invitation.study.slug)


def from_prolific(request: HttpRequest, token: str) -> HttpResponse:
    query = {name: request.GET.get(name, "") for name in prolific.PARAMETERS}
    try:
        study = prolific.invitation_for(token).study
        assert study
        if request.method != "POST":
            return render(
                request, "accounts/prolific.html", {"to": study, "name": prolific.identify(query)[0]}
            )
        authentication.sign_in(request, prolific.arrive(token=token, query=query, user=request.user))
    except Refused as refusal:
        return _dead_link(request, refusal)
    return redirect("label", study.slug)


def _dead_link(request: HttpRequest, refusal: Refused) -> HttpResponse:
    return render(request, "notice.html", {"title": "This link does not work", "text": refusal}, status=404)


class AddressForm(forms.Form):
    """For someone who signs in through their institution, and has no password here."""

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


@login_required
def account(request: HttpRequest) -> HttpResponse:
    user = request.user
    assert isinstance(user, User)
    form = (ProfileForm if user.has_usable_password() else AddressForm)(user, posted(request))
    if form.is_valid():
        user.email = form.cleaned_data["email"]
        user.save(update_fields=["email"])
        risks.retry_now(user)
        if password := form.cleaned_data.get("new_password1"):
            user.set_password(password)
            user.save(update_fields=["password"])
            update_session_auth_hash(request, user)
        messages.success(request, "Saved.")
        return redirect("account")
    return render(request, "accounts/account.html", {"form": form, "oidc": settings.OIDC["issuer"]})


class Login(auth.LoginView):
    template_name = "accounts/login.html"

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        return super().get_context_data(**context, oidc=settings.OIDC["issuer"])


class TokenForm(forms.Form):
    name = forms.CharField(label="What is it for?", max_length=100)


@login_required
def tokens(request: HttpRequest) -> HttpResponse:
    user, form, secret = request.user, TokenForm(posted(request)), None
    assert isinstance(user, User)
    if (revoked := request.POST.get("revoke", "")).isascii() and revoked.isdigit():
        user.tokens.filter(pk=int(revoked[:18])).delete()
        return redirect("tokens")
    if form.is_valid():
        secret = authentication.issue_token(user=user, **form.cleaned_data)
        form = TokenForm()
    return render(
        request, "accounts/tokens.html", {"form": form, "link": secret, "tokens": user.tokens.order_by("pk")}
    )


class Forgotten(auth.PasswordResetView):
    template_name = "accounts/forgotten.html"
    email_template_name = "accounts/reset_mail.txt"
    subject_template_name = "accounts/reset_subject.txt"
    success_url = reverse_lazy("login")

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        return super().get_context_data(**context, mail=settings.MAIL)

    def form_valid(self, form: Any) -> HttpResponse:
        if not settings.MAIL:
            return self.form_invalid(form)
        self.extra_email_context = {"site": absolute_url(self.request, "")}
        messages.success(self.request, "If an account has that address, a link is on its way to it.")
        return super().form_valid(form)


class NewPasswordForm(SetPasswordForm):  # type: ignore[type-arg]
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.fields["new_password1"].help_text = f"{PASSWORD_HELP} {TOKENS_HELP}"
        self.fields["new_password2"].help_text = ""


new_password = auth.PasswordResetConfirmView.as_view(
    template_name="accounts/new_password.html",
    form_class=NewPasswordForm,
    post_reset_login=True,
    post_reset_login_backend="annotation.accounts.sessions.Backend",
    success_url=reverse_lazy("home"),
)
