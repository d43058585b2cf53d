"""Self-service: a publisher makes a choice, and proves with DNS or a file that the domain is theirs."""

import hmac
import time
from dataclasses import dataclass
from math import inf

import dns.exception
import dns.resolver

from crawler.fetch.errors import FetchError
from crawler.fetch.messages import Request
from crawler.formats.decoding import decode
from crawler.model import DAY, HOUR, InvalidInput, NotFound, Outcome
from crawler.policy import urls
from crawler.policy.words import duration
from crawler.politeness.choices import domain_of, record_choice, withdraw_choice
from crawler.publishers import queries
from crawler.publishers.public_words import failure_in_public
from crawler.publishers.queries import Choice
from crawler.services import Services
from crawler.store import installation

STOP, UNDO = "stop", "undo"
MINIMUMS = {"1h": HOUR, "3h": 3 * HOUR, "6h": 6 * HOUR, "12h": 12 * HOUR, "1d": DAY, "7d": 7 * DAY}
FILE_PATH = "/.well-known/feedwright.txt"
# Only the standard ports: on a shared machine, any user can listen on the others.
ORIGINS = ("https://{}", "http://{}")
TIMEOUT = 10
_NOT_ASKED_FOR = (
    "was not asked for, because our own limits allow no request to this host just now."
    " Try again later, or use the DNS record, which needs no such request"
)


@dataclass(frozen=True, slots=True)
class Claim:
    """A choice for a domain, and what it takes to make it."""

    domain: str
    choice: str
    # The line to publish, or None if things already are as chosen.
    proof: str | None
    # What holds now for the domain itself, and for each of its parents that has a choice of its own.
    current: Choice | None
    parents: dict[str, Choice]

    @property
    def ends_opt_out(self) -> bool:
        return self.choice != STOP and self.current is not None and self.current.min_interval is None

    @property
    def overruled_by(self) -> str | None:
        """The parent whose choice is stricter than this one, and so holds instead."""
        asked = {STOP: inf, UNDO: 0, **MINIMUMS}[self.choice]
        strictness = {name: each.min_interval or inf for name, each in self.parents.items()}
        strictest = max(strictness, key=lambda name: strictness[name], default=None)
        return strictest if strictest and strictness[strictest] > asked else None

    @property
    def record_name(self) -> str | None:
        return None if urls.is_address(self.domain) else f"_feedwright.{self.domain}"

    @property
    def file_urls(self) -> list[str]:
        host = f"[{self.domain}]" if ":" in self.domain else self.domain
        return [origin.format(host) + FILE_PATH for origin in ORIGINS]


def describe(choice: str) -> str:
    if choice in MINIMUMS:
        return f"Wait {duration(MINIMUMS[choice])} between checks of a feed"
    return {STOP: "Stop all requests", UNDO: "Undo an earlier choice"}[choice]


def claim_for(services: Services, typed: str, choice: str) -> Claim:
    if choice not in (STOP, UNDO, *MINIMUMS):
        raise InvalidInput("choose one of the listed options")
    if len(typed) > services.settings.max_url_bytes:
        raise InvalidInput("that is too long for a host name")
    domain = domain_of(typed)
    if urls.is_public_suffix(domain):
        raise InvalidInput(f"{domain} is a public suffix, shared by many owners: give your own name under it")
    with services.db.read() as tx:
        parents = queries.choices(tx, urls.covering_domains(domain))
        last_proof = queries.last_proof(tx, domain)
    own = parents.pop(domain, None)
    if (own is None) if choice == UNDO else (own is not None and own.min_interval == MINIMUMS.get(choice)):
        return Claim(domain, choice, None, own, parents)
    # A proof is public, and may stay published for years. So it is good for one change from one state.
    subject = repr((domain, choice, own and own.created_at, last_proof))
    code = hmac.new(
        installation.secret(services.db, "proofs").encode(), subject.encode(), "sha256"
    ).hexdigest()[:32]
    return Claim(domain, choice, f"feedwright-{choice}-{code}", own, parents)


def check_proof(services: Services, domain: str, choice: str, by_dns: bool) -> None:
    """The job: record the choice if its proof is published. Raises NotFound, saying why, if it is not."""
    claim = claim_for(services, domain, choice)
    if claim.proof is None:
        return
    if by_dns:
        _find_record(claim)
    else:
        _find_file(services, claim)
    if claim_for(services, domain, choice).proof not in (claim.proof, None):
        raise NotFound("this domain's choice changed while we were looking, and so did the line to publish")
    if choice == UNDO:
        withdraw_choice(services.feeds, claim.domain)
    else:
        record_choice(
            services.feeds,
            claim.domain,
            min_interval=MINIMUMS.get(choice),
            requested_by="self-service",
            why=f"proved by {'a DNS record' if by_dns else 'a file'}",
        )
    with services.db.write() as tx:
        queries.record_proof(tx, claim.domain, time.time())


def _find_record(claim: Claim) -> None:
    if claim.record_name is None:
        raise InvalidInput("an IP address has no DNS records: use the file")
    try:
        records = dns.resolver.resolve(claim.record_name + ".", "TXT", lifetime=TIMEOUT)
    except (dns.resolver.NXDOMAIN, dns.resolver.NoAnswer) as error:
        raise NotFound(f"{claim.record_name} has no TXT record yet; a new one can take a while") from error
    except dns.exception.DNSException as error:  # Its text would name our own name servers.
        cause = "did not answer in time" if isinstance(error, dns.exception.Timeout) else "gave an error"
        raise NotFound(f"the lookup of {claim.record_name} failed: its name servers {cause}") from error
    if not any(_holds(b"".join(record.strings), claim) for record in records):
        raise NotFound(f"no TXT record of {claim.record_name} holds the line below")


def _find_file(services: Services, claim: Claim) -> None:
    reasons = []
    for url in claim.file_urls:
        # A redirect would let whoever it leads to speak for this host.
        request = Request(
            url, limit="max_icon_bytes", follow_redirects=False, timeout=TIMEOUT, for_proof=True
        )
        try:
            response = services.fetch(request, public=True)
        except FetchError as error:
            if error.outcome is Outcome.POSTPONED:
                reasons.append(f"{url} {_NOT_ASKED_FOR}")
                break
            reasons.append(f"{url}: {failure_in_public(error)}")
            continue
        body = response.body.take()
        if response.status != 200:
            redirect = ", and we follow no redirect" if "location" in response.headers else ""
            reasons.append(f"{url} answered {response.status}{redirect}")
        elif _holds(body, claim):
            return
        else:
            reasons.append(f"{url} does not hold the line below")
    raise NotFound("; ".join(reasons))


def _holds(data: bytes, claim: Claim) -> bool:
    """PowerShell writes UTF-16. Other shells, and some DNS panels, keep the quotes around the line."""
    _, text = decode(data, None)
    return any(line.strip().strip("\"'") == claim.proof for line in text.splitlines())
