"""Checking many files, in parallel where that pays. The result does not depend on how."""

from __future__ import annotations

import os
import signal
from collections.abc import Callable, Iterator, Sequence

from dryfit.analysis.check import Checked, check_path
from dryfit.analysis.settings import Settings
from dryfit.findings.records import FileReport

# With fewer files than this, starting processes costs more than it saves.
_FEWEST_IN_PARALLEL = 6


def check_files(
    paths: Sequence[str],
    settings: Settings,
    jobs: int | None = None,
    progress: Callable[[], None] = lambda: None,
) -> list[Checked]:
    """`progress` is called as each file is done."""
    results = _check_each(paths, settings, jobs, progress)
    return with_scripts(results, settings, lambda scripts: _check_each(scripts, settings, jobs))


def with_scripts(
    results: list[Checked], settings: Settings, check: Callable[[list[str]], list[Checked]]
) -> list[Checked]:
    if settings.calls or not any(result.is_module for result in results):
        return results
    from dryfit.analysis.callers import with_callers

    return with_callers(results, settings, check)


def _check_each(
    paths: Sequence[str],
    settings: Settings,
    jobs: int | None,
    progress: Callable[[], None] = lambda: None,
) -> list[Checked]:
    if jobs is None:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        jobs = (cores or 1) if len(paths) >= _FEWEST_IN_PARALLEL else 1
    results: dict[str, Checked] = {}
    files = [path for path in paths if path != "-"]
    if jobs > 1 and len(files) > 1:
        for path, result in _in_parallel(files, settings, min(jobs, len(files))):
            results[path] = result
            progress()
    for path in paths:
        if path not in results:
            results[path] = check_path(path, settings)
            progress()
    return [results[path] for path in paths]


def _start_worker() -> None:
    """An interrupt is the parent's to handle. If the parent is killed, its workers end too."""
    import multiprocessing
    import threading

    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()


def _in_parallel(paths: list[str], settings: Settings, jobs: int) -> Iterator[tuple[str, Checked]]:
    """A worker that dies takes its pool along. The files under way are then tried one at a time."""
    pending = dict.fromkeys(paths)
    while pending:
        for path, result in _until_broken(list(pending), settings, jobs):
            del pending[path]
            yield path, result
        for path in list(pending)[:jobs]:
            del pending[path]
            lost = FileReport(path, "internal-error", "the process that checked it was killed")
            yield path, dict(_until_broken([path], settings, 1)).get(path, Checked([], lost))


def _until_broken(paths: list[str], settings: Settings, jobs: int) -> Iterator[tuple[str, Checked]]:
    import multiprocessing
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, as_completed

    others = set(multiprocessing.active_children())
    pool = ProcessPoolExecutor(jobs, initializer=_start_worker)
    try:
        futures = {pool.submit(check_path, path, settings): path for path in paths}
        for future in as_completed(futures):
            if not isinstance(future.exception(), BrokenExecutor):
                yield futures[future], future.result()
    except BrokenExecutor:
        return
    except BaseException:
        for worker in set(multiprocessing.active_children()) - others:
            worker.kill()
        raise
    finally:
        pool.shutdown(cancel_futures=True)
