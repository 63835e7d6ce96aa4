import asyncio
import subprocess
import sys
import threading

import pytest

from moml_lite.viz.controls.background import Background


class Listener:
    def __init__(self):
        self.shares, self.outcomes, self.threads = [], [], []
        self.background = Background(self.shares.append, self.finished)

    def finished(self, future):
        self.outcomes.append(future.exception() or future.result())
        self.threads.append(threading.current_thread())


def held(reports):
    """Work that has begun and waits to be let go, after which it reports, or else ends without looking up."""
    begun, go, ended = threading.Event(), threading.Event(), []

    def work(report):
        begun.set()
        assert go.wait(60)
        if reports:
            report(0.9)
        ended.append(True)
        return "stale"

    return work, begun, go, ended


@pytest.mark.parametrize("reports", [True, False])
def test_newer_work_cancels_the_older_and_is_never_overwritten_by_it(reports):
    heard, (work, begun, go, ended), skipped = Listener(), held(reports), []
    heard.background.start(work)
    assert begun.wait(60)
    heard.background.start(skipped.append)
    heard.background.start(lambda report: report(0.5) or "newest")
    go.set()
    heard.background.wait()
    assert heard.outcomes == ["newest"] and set(heard.shares) == {0, 0.5}
    assert bool(ended) != reports and not skipped


def test_cancelled_work_is_not_heard_of_and_a_failure_is():
    heard, (work, begun, go, _) = Listener(), held(False)
    heard.background.start(work)
    assert begun.wait(60)
    heard.background.cancel()
    go.set()
    heard.background.start(lambda _: 1 / 0)
    heard.background.wait()
    assert [type(outcome) for outcome in heard.outcomes] == [ZeroDivisionError]


def test_an_outcome_arrives_once_on_the_loop_and_one_that_went_stale_in_its_queue_never():
    heard = Listener()

    async def notebook():
        before = set(threading.enumerate())
        heard.background.start(lambda _: "queued")
        for thread in set(threading.enumerate()) - before:
            thread.join()
        heard.background.start(lambda _: "waited for")
        heard.background.wait()
        heard.background.start(lambda _: "left to the loop")
        while len(heard.outcomes) < 2:
            await asyncio.sleep(0.01)

    asyncio.run(asyncio.wait_for(notebook(), 60))
    assert heard.outcomes == ["waited for", "left to the loop"] and set(heard.threads) == {threading.current_thread()}


def test_endless_work_does_not_keep_python_from_exiting():
    script = (
        "import runpy, sys\n"
        "def endless(report):\n"
        "    while True: report(0)\n"
        "runpy.run_path(sys.argv[1])['Background'](lambda _: None, print).start(endless)"
    )
    file = sys.modules[Background.__module__].__file__
    done = subprocess.run([sys.executable, "-c", script, file], capture_output=True, timeout=60)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
