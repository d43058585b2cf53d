"""What an answer that holds no feed comes to: a failure, with its cause."""

from http.client import responses

from crawler.fetch.errors import FetchError
from crawler.fetch.messages import Response
from crawler.model import Answer, Outcome
from crawler.policy import answers

_CHALLENGE = "it met a JavaScript challenge page"


def bad_status(response: Response, body: bytes) -> FetchError:
    status = f"HTTP {response.status} {responses.get(response.status, '')}"
    return refusal(response, body, status.strip())


def refusal(response: Response, body: bytes, error: str) -> FetchError:
    outcome = answers.outcome_of(response.status, response.headers, body)
    # A challenge that comes with a 429 still slows us down, but the publisher should learn what it was.
    is_throttling_challenge = outcome is Outcome.THROTTLED and answers.is_challenge(response.headers, body)
    if outcome is Outcome.CHALLENGE or is_throttling_challenge:
        error = f"{_CHALLENGE} (HTTP {response.status})"
    return FetchError(outcome, error)


def is_rate_limit(answer: Answer) -> bool:
    """Is it a 429 that waiting will mend? No wait gets past a challenge that comes with that status."""
    return answer.status == 429 and _CHALLENGE not in (answer.error or "")
