"""Writes through Sentinel while the master is killed, replaced and taken back as a replica."""

import itertools
import sys
import time

import redis
from redis.sentinel import Sentinel

PATIENCE = 120
ENOUGH = 200

sentinel = Sentinel([("127.0.0.1", int(port)) for port in sys.argv[1:]], socket_timeout=5)
master = sentinel.master_for("main")
numbers = itertools.count()
confirmed = set()


def write_until_enough(counts):
    """`counts` is given the port of the server that took a write, and how many replicas have it."""
    deadline, counted = time.monotonic() + PATIENCE, 0
    while counted < ENOUGH:
        assert time.monotonic() < deadline, "gave up waiting"
        number = next(numbers)
        pipe = master.pipeline(transaction=False)
        try:
            _, replicas, server = pipe.sadd("written", number).wait(2, 5).info("server").execute()
        except (redis.ConnectionError, redis.TimeoutError, redis.ReadOnlyError):
            time.sleep(0.05)
            continue
        if replicas == 2:
            confirmed.add(number)
        counted += counts(server["tcp_port"], replicas)


_, first = sentinel.discover_master("main")
write_until_enough(lambda port, replicas: replicas == 2)
print("writing", flush=True)
write_until_enough(lambda port, replicas: port != first)
print("moved", flush=True)
write_until_enough(lambda port, replicas: port != first and replicas == 2)
lost = confirmed - {int(number) for number in master.smembers("written")}
assert not lost, lost
print("finished", flush=True)
