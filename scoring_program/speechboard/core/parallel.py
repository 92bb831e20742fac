"""Sharing work out over processes."""

import gc
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

from speechboard.core.problems import Problem, SetupError

if TYPE_CHECKING:
    from concurrent.futures import Executor

CAN_FORK = sys.platform == "linux"  # elsewhere the function is pickled, and each worker starts from nothing
MOST_WORKERS = 4
_BYTES_WORTH_FORKING = 5_000_000
_Item = TypeVar("_Item")
_Answer = TypeVar("_Answer")
_work: Callable[[Any], Any]


def usable_cores() -> int:
    """Count the cores that this process may run on."""
    return len(os.sched_getaffinity(0)) if CAN_FORK else os.cpu_count() or 1


def readers_for(sizes: Sequence[int], workers: int) -> int:
    """Return how many processes it pays to fork for reading files of these sizes in bytes."""
    if not CAN_FORK or sum(sizes) < _BYTES_WORTH_FORKING:
        return 1
    return min(workers, len(sizes), MOST_WORKERS)


def _end_with_parent() -> None:
    import multiprocessing

    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)


def _start_worker(function: Callable[[Any], Any]) -> None:
    global _work
    _work = function
    gc.freeze()  # a collection would write to every inherited object, and so copy it
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _do_work(item: Any) -> Any:
    return _work(item)


@contextmanager
def _pool(function: Callable[[Any], Any], workers: int) -> Iterator["Executor"]:
    """Open some processes, in which `_do_work` is this function."""
    import multiprocessing
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

    context = multiprocessing.get_context("fork" if CAN_FORK else "spawn")
    pool = ProcessPoolExecutor(workers, context, initializer=_start_worker, initargs=(function,))
    try:
        yield pool
    except BrokenExecutor:
        raise SetupError(
            Problem("A worker process", "it was killed", "free some memory", code="process-killed")
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)


def parallel_map(
    function: Callable[[_Item], _Answer], items: Sequence[_Item], workers: int, sizes: Sequence[int] = ()
) -> Iterator[_Answer]:
    """Apply a function to each item, and yield the answers in order. A forked worker inherits the function's data.

    Given the items' `sizes`, the largest are started first, so that no process is left alone with one at the end.
    """
    workers = min(workers, len(items))
    if workers < 2:
        yield from map(function, items)
        return
    places = range(len(items))
    starting_order = sorted(places, key=sizes.__getitem__, reverse=True) if sizes else places
    with _pool(function, workers) as pool:
        futures = {place: pool.submit(_do_work, items[place]) for place in starting_order}
        for place in places:
            yield futures.pop(place).result()


@contextmanager
def in_background(function: Callable[[], _Answer], workers: int) -> Iterator[Callable[[], _Answer]]:
    """Start a function in a forked process, and yield one that waits for its answer. With one worker, yield itself."""
    if workers < 2 or not CAN_FORK:
        yield function
        return
    with _pool(lambda _: function(), 1) as pool:
        yield pool.submit(_do_work, None).result
