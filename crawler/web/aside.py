"""Threads for routes that wait for other people's servers, so that they hold up no other route."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

_threads = ThreadPoolExecutor(256, thread_name_prefix="aside")


async def aside(function: Callable[P, T], *arguments: P.args, **options: P.kwargs) -> T:
    return await asyncio.wrap_future(_threads.submit(function, *arguments, **options))
