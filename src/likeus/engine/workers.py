"""Running independent jobs in order, here, on this machine's cores, or on a Dask cluster."""

import importlib
import os
import sys
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import islice
from typing import Any, TypeVar

from likeus.core.errors import InputError, Message, collected, import_extra, note, warn
from likeus.files.study import USER_MODULE

Job = TypeVar("Job")
Result = TypeVar("Result")

CONNECT_SECONDS = 10
_THREAD_LIMITS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "POLARS_MAX_THREADS",
)


class _NeedsMainProcess(BaseException):
    """Not an Exception, so that no handler between the model and the worker takes it."""


@dataclass(frozen=True)
class _Pool:
    submit: Callable[[bytes], Any]
    """Starts a job, and gives a future of what `_work` returns."""
    size: int


_pool: ContextVar[_Pool | None] = ContextVar("pool", default=None)
_is_worker: ContextVar[bool] = ContextVar("is_worker", default=False)
_hook, _hook_lock, _jobs = ExitStack(), threading.Lock(), 0


@contextmanager
def using(workers: int | None, cluster: str | None) -> Iterator[None]:
    """Within the block, `spread` sends its jobs to these workers."""
    if workers is not None and cluster is not None:
        raise InputError("Give --workers or --cluster, not both.")
    if workers is not None and workers < 1:
        raise InputError(f"The number of workers must be at least 1, not {workers}.")
    if cluster is None and workers in (None, 1):
        yield
        return
    with _cluster(cluster) if cluster else _processes(workers or 1) as pool:
        token = _pool.set(pool)
        try:
            yield
        finally:
            _pool.reset(token)


def spread(function: Callable[[Job], Result], jobs: Iterable[Job]) -> Iterator[Result]:
    """`map`, on the workers in use. Their warnings and errors surface here, in the jobs' order."""
    pool, waiting = _pool.get(), deque(jobs)
    if len(waiting) > 1:
        function = partial(_with_serial_sums, function)
    if pool is not None and len(waiting) > 1:
        running: deque[Any] = deque()
        try:
            while waiting:
                # Only a few run ahead, so that finished results do not pile up in memory.
                for job in islice(waiting, len(running), 2 * pool.size):
                    running.append(pool.submit(pickled(function, job)))
                if (done := running.popleft().result()) is None:
                    warn("A language model is called from this process alone, not by the workers.")
                    break
                waiting.popleft()
                yield _unpacked(done)
        finally:
            for future in running:
                future.cancel()
    yield from map(function, waiting)


@contextmanager
def serial_sums() -> Iterator[None]:
    """Matrix products on one thread, since their last digits depend on how many there are."""
    import scipy.linalg  # noqa: F401 - it has a BLAS of its own, which must be loaded to be limited

    with _thread_pools(len(sys.modules)).limit(limits=1, user_api="blas"):
        yield


@lru_cache(1)
def _thread_pools(modules: int) -> Any:
    """Finding them is slow, and only an import can add one."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def _with_serial_sums(function: Callable[[Job], Result], job: Job) -> Result:
    with serial_sums():
        return function(job)


def require_main_process() -> None:
    """Hand the job back to the main process, which alone has the key, the budget and the log."""
    if _is_worker.get():
        raise _NeedsMainProcess


def pickled(function: Callable[[Job], Result], job: Job) -> bytes:
    """A function and its argument, for another process."""
    import cloudpickle

    # A user's own FILE.py cannot be imported by a worker, so its code travels with the job.
    for name, module in list(sys.modules.items()):
        if name.startswith(USER_MODULE):
            cloudpickle.register_pickle_by_value(module)
    packed: bytes = cloudpickle.dumps((function, job))
    return packed


def _work(packed: bytes) -> tuple[Any, list[Message]] | None:
    import cloudpickle

    function, job = cloudpickle.loads(packed)
    _is_worker.set(True)
    with _collecting() as messages:
        try:
            return function(job), [*{repr(message): message for message in messages}.values()]
        except _NeedsMainProcess:
            return None


@contextmanager
def _collecting() -> Iterator[list[Message]]:
    """One job's messages. Jobs that overlap on threads share one hook, which the last removes."""
    global _jobs
    messages: list[Message] = []
    with _hook_lock:
        if not _jobs:
            _hook.enter_context(warnings.catch_warnings(action="always"))
            warnings.showwarning = partial(_collect, warnings.showwarning)
        _jobs += 1
    token = collected.set(messages)
    try:
        yield messages
    finally:
        collected.reset(token)
        with _hook_lock:
            _jobs -= 1
            if not _jobs:
                _hook.close()


def _collect(show: Callable[..., None], message: Message, *place: Any) -> None:
    if (messages := collected.get()) is None:
        show(message, *place)
    else:
        messages.append(message)


def _unpacked(done: tuple[Any, list[Message]]) -> Any:
    result, messages = done
    for message in messages:
        if isinstance(message, str):
            note(message)
        else:
            warnings.warn(message, stacklevel=2)
    return result


@contextmanager
def _processes(count: int) -> Iterator[_Pool]:
    import loky

    threads = str(max(1, loky.cpu_count() // count))
    limits = {name: os.environ.get(name, threads) for name in _THREAD_LIMITS}
    executor = loky.ProcessPoolExecutor(count, env=limits, initializer=_warm_up)
    try:
        # The first job starts every worker, and they get ready while this process reads its input.
        executor.submit(int)
        yield _Pool(lambda packed: executor.submit(_work, packed), count)
    finally:
        executor.shutdown(kill_workers=True)


def _warm_up() -> None:
    for module in ("scipy.linalg", "numba", "likeus.engine.evaluate.folds"):
        importlib.import_module(module)


@contextmanager
def _cluster(address: str) -> Iterator[_Pool]:
    distributed = import_extra("distributed", "cluster")
    try:
        _check_scheduler(distributed, address)
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        cause = str(error) or "it did not reply. Give the scheduler's port, not the dashboard's"
        raise InputError(f"No Dask scheduler answers at {address}: {cause}.") from None
    with client:
        size = sum(client.nthreads().values())
        if not size:
            warn(f"The cluster at {address} has no workers yet. The run waits for one.")
        yield _Pool(lambda packed: client.submit(_work, packed, pure=False), max(size, 2))


def _check_scheduler(distributed: Any, address: str) -> None:
    """Dask's own handshake waits for ever on a port that is open but silent."""
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    async def connect() -> None:
        security = distributed.Security().get_connection_args("client")
        connecting = distributed.comm.connect(address, **security)
        await (await asyncio.wait_for(connecting, CONNECT_SECONDS)).close()

    # On a thread, because a notebook's own event loop is already running.
    with ThreadPoolExecutor(1) as thread:
        thread.submit(asyncio.run, connect()).result()
