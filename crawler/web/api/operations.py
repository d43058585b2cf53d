"""Running the installation over HTTP: its status, pauses, budgets and opt-outs."""

import time
from typing import Annotated

from fastapi import Query, Response
from pydantic import AfterValidator, Field
from typing_extensions import TypedDict

from crawler.model import DAY, InvalidInput
from crawler.policy import pauses
from crawler.policy.words import printable
from crawler.politeness import choices, overrides, pausing
from crawler.politeness.choices import OptOut
from crawler.politeness.overrides import Budget
from crawler.store.shapes import about
from crawler.store.views import rfc3339
from crawler.web.access import FOR_ADMINS
from crawler.web.api.status_shape import Pause, Status
from crawler.web.api.wire import Body, Name, answer
from crawler.web.deps import ServicesDep, api_router
from crawler.web.operator_report import status_as_json

router = api_router(FOR_ADMINS)

Note = Annotated[
    str, Field(max_length=pausing.LONGEST_REASON), AfterValidator(lambda text: printable(text, len(text)))
]
InQuery = Annotated[Name | None, Query()]


class PauseWanted(Body):
    host: Name | None = Field(None, description="Only the registrable domain of this host.")
    egress: Name | None = Field(None, description="Only this egress.")
    reason: Note = Field("", description="Shown in the status.")


class PauseList(TypedDict):
    pauses: list[Pause]


class BudgetWanted(Body):
    host: Name | None = Field(None, description="The budget is for this host's registrable domain.")
    server: Name | None = Field(None, description="Or for each address of this IP address or range.")
    rate: float = Field(description="Requests a minute.")
    concurrency: int | None = Field(None, description="Requests at a time.")


class BudgetList(TypedDict):
    budgets: list[Budget]


class OptOutWanted(Body):
    domain: Name = Field(description="A host name, with its subdomains, or an IP address.")
    by: Note | None = Field(None, description="Who asked.")
    why: Note | None = Field(None, description="Their reason.")
    min_interval: int | None = Field(None, ge=1, le=365 * DAY, description="Only slow it, to these seconds.")


class OptOutMade(TypedDict):
    domain: str
    feeds: Annotated[int, about("How many feeds it covers.")]


class OptOutList(TypedDict):
    optouts: list[OptOut]


@router.get("/status", response_model=Status)
def get_status(services: ServicesDep) -> Response:
    """What `feedwright status --json` prints. `health.verdict` sums it up."""
    return answer(status_as_json(services, time.time(), serving=True))


@router.post("/pauses", response_model=Pause)
def pause(services: ServicesDep, wanted: PauseWanted) -> Response:
    """Stop requests to a host, from an egress, or, with neither, all of them. Safe to repeat."""
    added = pausing.pause(services.db, services.settings.egresses, wanted.egress, wanted.host, wanted.reason)
    return answer(_view(added))


@router.get("/pauses", response_model=PauseList)
def list_pauses(services: ServicesDep) -> Response:
    return answer({"pauses": list(map(_view, pausing.in_force(services.db)))})


@router.delete("/pauses", status_code=204)
def resume(services: ServicesDep, host: InQuery = None, egress: InQuery = None) -> None:
    """Undo the pause that had the same `host` or `egress`."""
    pausing.resume(services.db, services.settings.egresses, egress, host)


@router.post("/budgets", response_model=Budget)
def set_budget(services: ServicesDep, wanted: BudgetWanted) -> Response:
    """Give a host or a server a budget of its own, in place of any that it had."""
    name = _one_of(wanted.host, wanted.server)
    set_for = overrides.set_for_host if wanted.host else overrides.set_for_server
    return answer(set_for(services.db, services.settings, name, wanted.rate, wanted.concurrency))


@router.get("/budgets", response_model=BudgetList)
def list_budgets(services: ServicesDep) -> Response:
    return answer({"budgets": overrides.listed(services.db, services.settings)})


@router.delete("/budgets", status_code=204)
def remove_budget(services: ServicesDep, host: InQuery = None, server: InQuery = None) -> None:
    """Return a host or a server to the default budget."""
    name = _one_of(host, server)
    if host:
        overrides.remove_for_host(services.db, services.settings, name)
    else:
        overrides.remove_for_server(services.db, name)


@router.post("/optouts", response_model=OptOutMade)
def add_optout(services: ServicesDep, wanted: OptOutWanted) -> Response:
    """Record a publisher's choice. It takes effect within seconds."""
    domain = choices.domain_of(wanted.domain)
    feeds = choices.record_choice(
        services.feeds, domain, min_interval=wanted.min_interval, requested_by=wanted.by, why=wanted.why
    )
    return answer({"domain": domain, "feeds": feeds})


@router.get("/optouts", response_model=OptOutList)
def list_optouts(services: ServicesDep) -> Response:
    return answer({"optouts": choices.listed(services.db)})


@router.delete("/optouts", status_code=204)
def remove_optout(services: ServicesDep, domain: Annotated[Name, Query()]) -> None:
    """Undo an opt-out or a minimum interval."""
    choices.withdraw_choice(services.feeds, choices.domain_of(domain))


def _view(pause: pauses.Pause) -> Pause:
    return {"scope": pause.scope, "name": pause.name, "reason": pause.reason, "since": rfc3339(pause.since)}


def _one_of(host: str | None, server: str | None) -> str:
    if not (name := host or server) or (host and server):
        raise InvalidInput("give either a host or a server")
    return name
