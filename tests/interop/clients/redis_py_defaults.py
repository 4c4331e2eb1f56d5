"""redis-py with its default settings: blocking, asyncio, and with a client-side cache."""

import asyncio
import sys
import time

import redis
import redis.asyncio
from redis.cache import CacheConfig

PATIENCE = 60
ADDRESS = {"host": "127.0.0.1", "port": int(sys.argv[1])}
BINARY = bytes(range(256))


def blocking():
    client, other = redis.Redis(**ADDRESS), redis.Redis(**ADDRESS)
    assert client.client_info()["lib-name"].startswith("redis-py")
    assert client.set("binary", BINARY, ex=1000)
    assert client.get("binary") == BINARY
    assert client.hset("hash", mapping={"a": 1, "b": 2}) == 2
    assert client.hgetall("hash") == {b"a": b"1", b"b": b"2"}
    assert client.zadd("scores", {"a": 1.5}) == 1
    assert client.zscore("scores", "a") == 1.5
    client.mset({f"key:{number}": number for number in range(500)})
    assert len(set(client.scan_iter("key:*"))) == 500

    attempts = []

    def double(pipe):
        attempts.append(int(pipe.get("key:1")))
        if len(attempts) == 1:
            other.set("key:1", 21)
        pipe.multi()
        pipe.set("key:1", attempts[-1] * 2)

    client.transaction(double, "key:1")
    assert (attempts, client.get("key:1")) == ([1, 21], b"42")

    add = client.register_script("return redis.call('INCRBY', KEYS[1], ARGV[1])")
    assert add(["key:1"], [8]) == 50
    with client.lock("lock", timeout=1000):
        assert not other.lock("lock").acquire(blocking=False)
    assert other.lock("lock").acquire(blocking=False)


async def concurrent():
    async with redis.asyncio.Redis(**ADDRESS) as client:
        counts = await asyncio.gather(*(client.incr("count") for _ in range(50)))
        assert sorted(counts) == list(range(1, 51))
        popped, _ = await asyncio.gather(client.blpop("jobs"), client.rpush("jobs", "job"))
        assert list(popped) == [b"jobs", b"job"]
        async with client.pipeline() as pipe:
            assert await pipe.incr("count").get("count").execute() == [51, b"51"]
        async with client.pubsub() as listener:
            await listener.subscribe("news")
            assert (await listener.get_message(timeout=PATIENCE))["type"] == "subscribe"
            assert await client.publish("news", BINARY) == 1
            assert (await listener.get_message(timeout=PATIENCE))["data"] == BINARY


def cached():
    reader = redis.Redis(**ADDRESS, protocol=3, cache_config=CacheConfig())
    writer = redis.Redis(**ADDRESS)
    writer.set("cached", "old")
    assert reader.get("cached") == b"old"
    hits = writer.info("stats")["keyspace_hits"]
    assert reader.get("cached") == b"old"
    assert writer.info("stats")["keyspace_hits"] == hits, "the second read reached the server"
    writer.set("cached", "new")
    deadline = time.monotonic() + PATIENCE
    while reader.get("cached") != b"new":
        assert time.monotonic() < deadline, "the cached value was never invalidated"
        time.sleep(0.01)


blocking()
asyncio.run(concurrent())
cached()
print("finished")
