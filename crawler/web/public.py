"""What publishers see: the pages, our addresses and our signing key."""

import time
from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated, Any
from urllib.parse import urlencode

from anyio import to_thread
from fastapi import APIRouter, Body, Query, Request
from fastapi.responses import JSONResponse, PlainTextResponse, RedirectResponse, Response

from crawler.fetch.messages import user_agent
from crawler.log import log
from crawler.model import FeedwrightError, NotFound, Unavailable
from crawler.policy.servers import default_budget
from crawler.publishers import addresses, proof
from crawler.publishers.public_words import without_settings
from crawler.publishers.report import Report
from crawler.publishers.validator import report_on
from crawler.web.deps import FetchThreads, ServicesDep, api_router
from crawler.web.form_results import FormResult
from crawler.web.forms import FormLimit, TooOften
from crawler.web.pages import render

router = APIRouter()
api = api_router("Validator")
pages = APIRouter(include_in_schema=False)

ChoiceField = Annotated[str, Query(alias="wish")]

_validator, _opt_out = FormLimit("validator"), FormLimit("opt-out")
# Settings are read at the start, so the list of addresses is as old as the process.
_STARTED = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S.%f}"


@api.post("/validate", response_model=Report)
async def validate(
    services: ServicesDep, threads: FetchThreads, url: Annotated[str, Body(embed=True)]
) -> dict[str, Any]:
    """Fetch a feed now and list its problems. One that cannot be read is a report too, with no `format`."""
    return await to_thread.run_sync(lambda: report_on(services, url, public=False), limiter=threads)


@pages.get("/")
async def home() -> Response:
    return RedirectResponse("publishers")


# People copy this address out of the User-Agent, with whatever follows it there.
@pages.api_route("/publishers;", methods=["GET", "HEAD"])
@pages.api_route("/publishers;{rest}", methods=["GET", "HEAD"])
@pages.api_route("/publishers)", methods=["GET", "HEAD"])
@pages.api_route("/publishers){rest}", methods=["GET", "HEAD"])
@pages.api_route("/publishers", methods=["GET", "HEAD"])
async def about(request: Request, services: ServicesDep) -> Response:
    settings = services.settings
    return render(
        request,
        "publishers.html",
        settings=settings,
        policy=services.policy,
        server_budget=default_budget(settings.host_rate, settings.host_concurrency),
        agent=user_agent(settings, 12, 345),
        networks=addresses.networks(settings),
        all_known=addresses.are_all_known(settings),
    )


@pages.get("/publishers/validator")
def validator(request: Request, services: ServicesDep, url: str = "") -> Response:
    report = None
    if url.strip():
        try:
            with _validator.use(services, request):
                report = report_on(services, url, public=True)
        except FeedwrightError as error:
            return _render(request, "validator.html", _refusal(error), url=url, report=None)
    return render(request, "validator.html", url=url, report=report, error=None)


@pages.get("/publishers/opt-out")
def opt_out(
    request: Request,
    services: ServicesDep,
    domain: str = "",
    choice: ChoiceField = proof.STOP,
    result: str = "",
) -> Response:
    """The form; with a domain, what to publish; with a result too, what came of looking for that."""
    try:
        outcome = FormResult.unseal(services, result, about=(domain, choice))
    except Unavailable as error:
        outcome = _refusal(error)
    return _opt_out_page(request, services, domain, choice, outcome or FormResult())


@pages.post("/publishers/opt-out")
def prove(
    request: Request, services: ServicesDep, domain: str = "", choice: ChoiceField = "", method: str = ""
) -> Response:
    """The fields come in the query, so that no stranger's body is ever read."""
    try:
        outcome = _look_for_proof(request, services, domain, choice, method)
    except FeedwrightError as error:
        outcome = _refusal(error)
    # A browser cannot go back to the answer to a POST, so it is sent on to a page that it can go back to.
    if "text/html" in request.headers.get("accept", ""):
        with suppress(Unavailable):
            query = {
                "domain": domain,
                "wish": choice,
                "result": outcome.seal(services, about=(domain, choice)),
            }
            return RedirectResponse(f"opt-out?{urlencode(query)}", 303)
    return _opt_out_page(request, services, domain, choice, outcome)


@pages.get("/ips.json")
async def ips_json(services: ServicesDep) -> Response:
    prefixes = [{f"ipv{each.version}Prefix": str(each)} for each in addresses.networks(services.settings)]
    return JSONResponse({"creationTime": _STARTED, "prefixes": prefixes})


@pages.get("/ips.txt")
async def ips_text(services: ServicesDep) -> Response:
    return PlainTextResponse("".join(f"{each}\n" for each in addresses.networks(services.settings)))


@pages.get("/.well-known/http-message-signatures-directory")
async def key_directory(services: ServicesDep) -> Response:
    if not services.signer:
        raise NotFound("this crawler does not sign its requests")
    return JSONResponse(
        services.signer.directory,
        headers=services.signer.directory_headers(time.time()),
        media_type="application/http-message-signatures-directory+json",
    )


def _look_for_proof(
    request: Request, services: ServicesDep, domain: str, choice: str, method: str
) -> FormResult:
    claim = proof.claim_for(services, domain, choice)
    if not (method and claim.proof):
        return FormResult()
    with _opt_out.use(services, request):
        job = {"domain": claim.domain, "choice": choice, "by_dns": method == "dns"}
        services.jobs.call("check_proof", near=claim.file_urls[0], **job)
    return FormResult(replaced_opt_out=claim.ends_opt_out and choice != proof.UNDO)


def _opt_out_page(
    request: Request, services: ServicesDep, domain: str, choice: str, outcome: FormResult
) -> Response:
    claim = None
    try:
        claim = proof.claim_for(services, domain, choice) if domain.strip() else None
    except FeedwrightError as error:
        outcome = _refusal(error)
    if claim and not claim.proof and outcome.error:  # A later proof has succeeded, and this is the way back.
        outcome = FormResult()
    return _render(
        request,
        "opt_out.html",
        outcome,
        domain=domain,
        choice=choice,
        choices={each: proof.describe(each) for each in (proof.STOP, *proof.MINIMUMS, proof.UNDO)},
        settings=services.settings,
        policy=services.policy,
        claim=claim,
        replaced_opt_out=outcome.replaced_opt_out,
    )


def _refusal(error: FeedwrightError) -> FormResult:
    if isinstance(error, Unavailable):
        # Its message is for the operator: it can name the database or Redis.
        log.warning("a public form is unavailable", error=str(error))
        return FormResult(503, "we cannot send this request just now; try again in a few minutes")
    if isinstance(error, TooOften):
        return FormResult(429, str(error), retry_after=error.wait)
    return FormResult(422, without_settings(str(error)))


def _render(request: Request, template: str, outcome: FormResult, **context: Any) -> Response:
    response = render(request, template, outcome.status, error=outcome.error, **context)
    if outcome.retry_after:
        response.headers["Retry-After"] = str(outcome.retry_after)
    return response


router.include_router(api)
router.include_router(pages)
