"""What came of a public form, sealed so that it can travel in the address of the page that shows it."""

import hmac
import json
from base64 import urlsafe_b64decode, urlsafe_b64encode
from typing import NamedTuple

from crawler.services import Services
from crawler.store import installation


class FormResult(NamedTuple):
    status: int = 200
    error: str | None = None
    retry_after: int | None = None
    replaced_opt_out: bool = False

    def seal(self, services: Services, *, about: tuple[str, ...]) -> str:
        text = urlsafe_b64encode(json.dumps(self).encode()).decode()
        return f"{text}.{_signature(services, text, about)}"

    @classmethod
    def unseal(cls, services: Services, sealed: str, *, about: tuple[str, ...]) -> "FormResult | None":
        """None unless we sealed it for these fields, so that no link can put its own words on our page."""
        text, _, signature = sealed.partition(".")
        if not text or not hmac.compare_digest(
            signature.encode(), _signature(services, text, about).encode()
        ):
            return None
        return cls(*json.loads(urlsafe_b64decode(text)))


def _signature(services: Services, text: str, about: tuple[str, ...]) -> str:
    key = installation.secret(services.db, "form_results").encode()
    return hmac.new(key, ascii((text, about)).encode(), "sha256").hexdigest()[:32]
