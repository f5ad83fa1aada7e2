"""Who may ask, and for how much."""

from dataclasses import dataclass, field
from hmac import compare_digest
from ipaddress import ip_address
from urllib.parse import urlsplit

from nerfw.errors import ConfigError

TOKEN_VARIABLE = "NERFW_TOKEN"
_SHORTEST_TOKEN = 16
_MAKE_TOKEN = 'python -c "import secrets; print(secrets.token_urlsafe())"'


@dataclass(frozen=True)
class Access:
    """Without a `token`, only requests that are addressed to loopback are answered."""

    token: str | None = field(default=None, repr=False)
    max_bytes: int = 4_000_000
    """Of one request's body."""
    max_requests: int = 128
    """How many are being read, waiting or being tagged at once."""
    max_texts: int = 10_000
    """In one request."""
    upload_seconds: float = 30

    def __post_init__(self) -> None:
        if self.token is None:
            return
        if len(self.token) < _SHORTEST_TOKEN or not all("!" <= mark <= "~" for mark in self.token):
            raise ConfigError(
                f"A token needs at least {_SHORTEST_TOKEN} ASCII characters, and no spaces. "
                f"This makes one: {_MAKE_TOKEN}"
            )

    def check_address(self, host: str) -> None:
        """Raise unless the server may listen there."""
        if self.token is None and not is_loopback(host):
            raise ConfigError(
                f"Other machines could reach {host or 'every address'}, so it needs a token. "
                f"Set {TOKEN_VARIABLE} to a secret. This makes one: {_MAKE_TOKEN}"
            )

    def accepts(self, authorization: str) -> bool:
        """Whether this `Authorization` header will do."""
        if self.token is None:
            return True
        scheme, _, given = authorization.partition(" ")
        matches = compare_digest(given.strip().encode(), self.token.encode())
        return matches and scheme.lower() == "bearer"


def is_loopback(host: str) -> bool:
    """No name is looked up: one that leads to loopback now may lead elsewhere later."""
    try:
        return host.lower() == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def names_loopback(url: str) -> bool:
    try:
        return is_loopback(urlsplit(url).hostname or "")
    except ValueError:
        return False
