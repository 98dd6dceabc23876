"""New passwords: the link that an owner hands over where there is no mail, and what a change ends."""

from django.contrib.auth.models import User
from django.contrib.auth.tokens import default_token_generator
from django.urls import reverse
from django.utils.http import urlsafe_base64_encode

from annotation.access.permissions import studies_of
from annotation.accounts import invitations
from annotation.core.errors import Refused
from annotation.models import Member, Role


class RevokeTokens:
    """A password validator, since Django tells those of every new password, whichever page or command set it."""

    def password_changed(self, password: str, user: User) -> None:
        user.tokens.all().delete()

    def validate(self, password: str, user: User | None = None) -> None:
        """Refuses no password."""

    def get_help_text(self) -> str:
        return "A new password revokes your tokens for the API."


def access_link(*, by: User, member: Member) -> str:
    """The path of a link that sets a new password, or lets someone take over the answers that a file gave them."""
    if (user := member.user) is None:
        return invitations.invite(study=member.study, role=member.role, member=member)
    if user.identities.exists() and not user.has_usable_password():
        raise Refused(f"{user.username} signs in through their institution, and has no password here.")
    # Whoever holds the link holds the account, so it must open nothing that its maker cannot open.
    owned = studies_of(by, Role.OWNER)
    if not by.is_superuser and (user.is_superuser or user.members.exclude(study__in=owned).exists()):
        raise Refused(
            f"{user.username} is an admin or is in a study that you do not own. Ask an admin to do this."
        )
    arguments = [urlsafe_base64_encode(str(user.pk).encode()), default_token_generator.make_token(user)]
    return reverse("password_reset_confirm", args=arguments)
