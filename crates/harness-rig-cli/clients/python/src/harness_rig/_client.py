"""Wraps functions, so that each call waits for its decision."""

import asyncio
import copy
import functools
import inspect
import os
import threading
from collections.abc import AsyncIterator, Callable, Collection, Coroutine, Iterator
from concurrent.futures import Future
from contextlib import asynccontextmanager, contextmanager
from typing import Any, ParamSpec, Protocol, Self, TypedDict, TypeVar, Unpack, overload
from uuid import uuid4

from ._arguments import Arguments
from ._server import NotApproved, Server, Started

MAX_MESSAGE_BYTES = 64 << 10

P = ParamSpec("P")
R = TypeVar("R")
F = TypeVar("F", bound=Callable[..., Any])


class Options(TypedDict, total=False):
    name: str
    omit: Collection[str]
    key: Callable[[dict[str, Any]], str]


class ToolWrapper(Protocol):
    @overload
    def __call__(
        self, function: Callable[P, Coroutine[Any, Any, R]], /
    ) -> Callable[P, Coroutine[Any, Any, R | str]]: ...
    @overload
    def __call__(self, function: Callable[P, R], /) -> Callable[P, R | str]: ...


class Client:
    """One conversation of an agent. `url` and `token` default to HARNESS_RIG_URL and HARNESS_RIG_TOKEN."""

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        session: str | None = None,
        requester: str | None = None,
        gate_timeout: int | None = None,
        patience: float = 30,
    ) -> None:
        url = url or os.environ.get("HARNESS_RIG_URL") or "http://127.0.0.1:7878"
        token = token or os.environ.get("HARNESS_RIG_TOKEN", "")
        self._server = Server(url.strip(), token.strip(), patience)
        self._context: dict[str, Any] = {
            "session": session or uuid4().hex,
            "requester": requester,
            "timeout_seconds": gate_timeout,
        }

    def in_session(self, session: str) -> Self:
        """The same client, for another conversation."""
        other = copy.copy(self)
        other._context = {**self._context, "session": session, "turn": None, "user_message": None}
        return other

    def new_turn(self, user_message: str | None = None) -> None:
        """Says that the user has spoken, which lifts earlier denials."""
        # The server would refuse each call, and a part of a message can mean something else.
        if len((user_message or "").encode(errors="replace")) > MAX_MESSAGE_BYTES:
            user_message = None
        self._context = {**self._context, "turn": uuid4().hex, "user_message": user_message}

    @overload
    def gate(self, function: F, /, **options: Unpack[Options]) -> F: ...
    @overload
    def gate(self, /, **options: Unpack[Options]) -> Callable[[F], F]: ...
    def gate(self, function: Callable[..., Any] | None = None, /, **options: Unpack[Options]) -> Any:
        """Wraps a function so that it runs only if approved, and otherwise raises `NotApproved`."""
        wrap = functools.partial(self._wrap, options, is_for_model=False)
        return wrap if function is None else wrap(function)

    @overload
    def tool(
        self, function: Callable[P, Coroutine[Any, Any, R]], /, **options: Unpack[Options]
    ) -> Callable[P, Coroutine[Any, Any, R | str]]: ...
    @overload
    def tool(self, function: Callable[P, R], /, **options: Unpack[Options]) -> Callable[P, R | str]: ...
    @overload
    def tool(self, /, **options: Unpack[Options]) -> ToolWrapper: ...
    def tool(self, function: Callable[..., Any] | None = None, /, **options: Unpack[Options]) -> Any:
        """The same for a model's tool: a refusal is its result, and an approver can change its arguments."""
        wrap = functools.partial(self._wrap, options, is_for_model=True)
        return wrap if function is None else wrap(function)

    @contextmanager
    def call(self, **fields: Any) -> Iterator[Started]:
        """Enters only if the call is approved. The fields are those of `POST /v1/calls`."""
        call, outcome = self._attempt(fields), "failed"
        started = self._server.start(call)
        try:
            yield started
            outcome = "completed"
        finally:
            self._server.finish(call, outcome)

    @asynccontextmanager
    async def async_call(self, **fields: Any) -> AsyncIterator[Started]:
        """`call`, without blocking the event loop."""
        call, outcome, abandoned = self._attempt(fields), "failed", threading.Event()
        starting = _in_thread(lambda: self._server.start(call, abandoned))
        try:
            started = await asyncio.wrap_future(starting)
        except asyncio.CancelledError:
            abandoned.set()
            # The request that is under way may still be given the start.
            _in_thread(lambda: None if starting.exception() else self._server.finish(call, "cancelled"))
            raise
        try:
            yield started
            outcome = "completed"
        finally:
            await asyncio.wrap_future(_in_thread(lambda: self._server.finish(call, outcome)))

    def _attempt(self, fields: dict[str, Any]) -> dict[str, Any]:
        return {**self._context, "key": uuid4().hex, **fields, "attempt": uuid4().hex}

    def _wrap(self, options: Options, function: Callable[..., Any], *, is_for_model: bool) -> Any:
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError("a generator would do its work after the call has ended")
        signature, name = inspect.signature(function), options.get("name") or function.__name__
        omit = frozenset(options.get("omit", ()))
        if isinstance(options.get("omit"), str) or not omit <= signature.parameters.keys():
            raise TypeError(f"`omit` must be a list of parameters of {name}")

        def prepare(args: Any, kwargs: Any) -> tuple[Arguments, dict[str, Any]]:
            arguments = Arguments(signature.bind(*args, **kwargs), omit)
            fields = {
                "tool": name,
                "arguments": arguments.json,
                "accept_changes": is_for_model and arguments.is_plain,
            }
            if key := options.get("key"):
                fields["key"] = key(arguments.all)
            return arguments, fields

        @functools.wraps(function)
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            arguments, fields = prepare(args, kwargs)
            started = None
            try:
                with self.call(**fields) as started:
                    bound = arguments.approved(started.arguments)
                    return _noted(_finished(function(*bound.args, **bound.kwargs)), started)
            except NotApproved as refusal:
                # One from inside the function is about another call, and this one has run.
                if started or not is_for_model:
                    raise
                return str(refusal)

        @functools.wraps(function)
        async def async_wrapper(*args: Any, **kwargs: Any) -> Any:
            arguments, fields = prepare(args, kwargs)
            started = None
            try:
                async with self.async_call(**fields) as started:
                    bound = arguments.approved(started.arguments)
                    return _noted(await function(*bound.args, **bound.kwargs), started)
            except NotApproved as refusal:
                if started or not is_for_model:
                    raise
                return str(refusal)

        return async_wrapper if inspect.iscoroutinefunction(function) else wrapper


def _finished(result: object) -> object:
    if inspect.isgenerator(result) or inspect.isasyncgen(result):
        raise TypeError("a generator would do its work after the call has ended")
    if inspect.iscoroutine(result):
        result.close()
        raise TypeError("it would run after its call has ended: put the wrapper right above `async def`")
    return result


def _noted(result: object, started: Started) -> object:
    return result if started.note is None else f"{result}\n\n{started.note}"


def _in_thread(work: Callable[[], R]) -> Future[R]:
    """A person can take hours, and a few such waits would fill asyncio's own pool."""
    future: Future[R] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future
