"""Work in a thread, of which only the newest request counts."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from typing import Any

Work = Callable[[Callable[[float], None]], Any]
"""Is given a function to call often, with the share that is done. That call raises once the work is not wanted."""


class Background:
    """`progress(share)` and `finished(future)` hear of the newest work only, and of nothing once it is cancelled.

    `finished` runs on the event loop that started the work, if there is one. That is where the browser's messages are
    handled, so it never changes a widget in the middle of one.
    """

    def __init__(self, progress: Callable[[float], None], finished: Callable[[Future], None]) -> None:
        self._progress, self._finished = progress, finished
        self._wanted: tuple[Future, threading.Thread] | None = None
        self._telling, self._working = threading.RLock(), threading.Lock()

    def start(self, work: Work) -> None:
        """Cancel what is under way, and begin `work` as soon as that has stopped."""
        try:
            loop = asyncio.get_running_loop()
        except RuntimeError:
            loop = None
        future: Future = Future()
        thread = threading.Thread(target=self._run, args=(work, future, loop))
        with self._telling:
            self._wanted = future, thread
            self._progress(0.0)
            thread.start()

    def cancel(self) -> None:
        with self._telling:
            self._wanted = None

    def wait(self) -> None:
        """Return when the newest work has been handed over. A cell that waits holds up the loop, so it does that."""
        while wanted := self._wanted:
            wanted[1].join()
            self._hand_over(wanted[0])

    def _is_wanted(self, future: Future) -> bool:
        return self._wanted is not None and self._wanted[0] is future

    def _run(self, work: Work, future: Future, loop: asyncio.AbstractEventLoop | None) -> None:
        def report(share: float) -> None:
            with self._telling:
                if not threading.main_thread().is_alive():  # Python is waiting for this thread, in order to exit
                    self.cancel()
                if not self._is_wanted(future):
                    raise CancelledError
                self._progress(share)

        with self._working:
            try:
                report(0.0)
                future.set_result(work(report))
            except Exception as error:
                future.set_exception(error)
        if loop is None or loop.is_closed():
            self._hand_over(future)
        else:
            loop.call_soon_threadsafe(self._hand_over, future)

    def _hand_over(self, future: Future) -> None:
        with self._telling:
            if self._is_wanted(future):
                try:
                    self._finished(future)
                finally:
                    if self._is_wanted(future):  # `finished` may have started more
                        self._wanted = None
