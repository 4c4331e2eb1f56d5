"""A Celery worker runs retries and chords, and the server crashes in the middle of a chord."""

import subprocess
import sys
import time
from pathlib import Path

from celery import Celery, chord

PATIENCE = 120
HOLDING, RELEASED = Path("holding"), Path("released")

port = sys.argv[-1]
app = Celery("jobs", broker=f"redis://127.0.0.1:{port}/0", backend=f"redis://127.0.0.1:{port}/1")
# Celery loses a message whose pop is cut off, on any server. A worker that takes one task at a
# time is not popping while it runs `hold`.
app.conf.update(task_acks_late=True, worker_prefetch_multiplier=1)


def wait_for(path):
    deadline = time.monotonic() + PATIENCE
    while not path.exists():
        assert time.monotonic() < deadline, f"gave up waiting for {path}"
        time.sleep(0.01)


@app.task(name="square")
def square(number):
    return number * number


@app.task(name="gather")
def gather(results):
    return results


@app.task(name="flaky", bind=True, max_retries=3)
def flaky(task, failures):
    if task.request.retries < failures:
        raise task.retry(exc=ValueError("not yet"), countdown=0.05)
    return task.request.retries


@app.task(name="hold")
def hold():
    HOLDING.touch()
    wait_for(RELEASED)
    return "held"


def squares(numbers):
    return [square.s(number) for number in numbers]


def main():
    first = square.delay(12)
    assert first.get(PATIENCE) == 144
    assert flaky.delay(2).get(PATIENCE) == 2
    assert isinstance(flaky.delay(9).get(PATIENCE, propagate=False), ValueError)
    expected = [number * number for number in range(20)]
    assert chord(squares(range(20)))(gather.s()).get(PATIENCE) == expected
    assert [list(reply.values()) for reply in app.control.ping(timeout=PATIENCE, limit=1)] == [
        [{"ok": "pong"}]
    ]

    # At the crash, half of this chord has results and the other half is still queued.
    halves = chord([*squares(range(10)), hold.s(), *squares(range(10, 20))])(gather.s())
    retried = flaky.delay(2)
    wait_for(HOLDING)
    input("crash\n")
    RELEASED.touch()

    assert halves.get(PATIENCE) == [*expected[:10], "held", *expected[10:]]
    assert retried.get(PATIENCE) == 2
    assert app.AsyncResult(first.id).get(PATIENCE) == 144
    assert square.delay(5).get(PATIENCE) == 25
    print("finished")


if sys.argv[1] == "worker":
    app.worker_main(["worker", "--concurrency=1", "--loglevel=warning"])
else:
    command = [sys.executable, __file__, "worker", port]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=sys.stderr) as worker:
        try:
            main()
        finally:
            RELEASED.touch()
            worker.terminate()
