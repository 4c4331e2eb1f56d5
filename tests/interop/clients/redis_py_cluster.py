"""Writes through redis-py's cluster client until its input ends, then looks for lost writes."""

import itertools
import os
import select
import sys
import time

import redis

port, patience, *tags = sys.argv[1:]
cluster = redis.RedisCluster("127.0.0.1", int(port))
acknowledged = {f"{{{tag}}}python:{n}": set() for tag in tags for n in range(2)}


def add(key, number):
    while True:
        try:
            cluster.sadd(key, number)
            return acknowledged[key].add(number)
        except (redis.RedisError, redis.exceptions.RedisClusterException):
            if patience != "retrying":
                raise
            time.sleep(0.05)


for number in itertools.count():
    is_asked = select.select([0], [], [], 0.005)[0]
    if is_asked and not os.read(0, 1):
        break
    for key in acknowledged:
        add(key, number)
    if is_asked:
        print("written", flush=True)

for key, numbers in acknowledged.items():
    assert {int(number) for number in cluster.smembers(key)} == numbers, key
print("finished", flush=True)
