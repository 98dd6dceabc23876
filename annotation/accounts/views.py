from django.contrib.auth import login
from django.contrib.auth.forms import UserCreationForm
from django.contrib.auth.models import User
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from annotation.accounts import invitations
from annotation.errors import Refused
from annotation.models import Role
from annotation.pages import posted


class AccountForm(UserCreationForm[User]):
    def __init__(self, data: object = None) -> None:
        super().__init__(data)
        self.fields["username"].help_text = "Letters, digits and @ . + - _ only."
        self.fields["password1"].help_text = "At least 8 characters, and not a common one."
        self.fields["password2"].help_text = ""


def join(request: HttpRequest, token: str) -> HttpResponse:
    try:
        with transaction.atomic():
            invitation, form = invitations.find(token), AccountForm(posted(request))
            if request.method != "POST" or not (request.user.is_authenticated or form.is_valid()):
                return render(request, "accounts/join.html", {"invitation": invitation, "form": form})
            user = request.user if isinstance(request.user, User) else form.save()
            invitations.accept(invitation=invitation, user=user)
    except Refused as refusal:
        return render(
            request, "notice.html", {"title": "This link does not work", "text": refusal}, status=404
        )
    login(request, user)
    if invitation.study is None:
        return redirect("home")
    return redirect("label" if invitation.role == Role.ANNOTATOR else "study", invitation.study.slug)
