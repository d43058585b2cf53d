"""What the client asks before each request. `crawler.politeness` has the answers."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Protocol


class Turn(Protocol):
    """A host's permission for one request."""

    def at_server(self, address: str) -> AbstractContextManager[object]:
        """Waits until the server at that address has budget too, or raises FetchError."""

    def note_answer(self, headers: Mapping[str, str]) -> None:
        """The answer may say how many more requests the host will take."""


class Admit(Protocol):
    def __call__(
        self, name: str, *, for_proof: bool, wait: bool, is_follow_up: bool
    ) -> AbstractContextManager[Turn]:
        """Waits until the host has budget, or raises FetchError. A follow-up is a redirect on the host."""


class _AnyTime:
    def at_server(self, address: str) -> AbstractContextManager[object]:
        return nullcontext()

    def note_answer(self, headers: Mapping[str, str]) -> None:
        pass


def admit_all(name: str, *, for_proof: bool, wait: bool, is_follow_up: bool) -> AbstractContextManager[Turn]:
    return nullcontext(_AnyTime())
