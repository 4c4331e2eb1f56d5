// ioredis with its default settings, which include reconnecting and subscribing again.

const { deepEqual, equal, match } = require("node:assert/strict");
const Redis = require("ioredis");
const { address, crash, expectDisconnection, run } = require("./driver");

run(async () => {
  const connect = () => new Redis(address).on("error", expectDisconnection);
  const [client, other, listener] = [connect(), connect(), connect()];
  const next = (event) => new Promise((resolve) => listener.once(event, (...all) => resolve(all)));

  const binary = Buffer.from([0, 255, 13, 10]);
  equal(await client.set("binary", binary, "EX", 1000), "OK");
  deepEqual(await client.getBuffer("binary"), binary);
  equal(await client.hset("hash", { a: 1, b: 2 }), 2);
  deepEqual(await client.hgetall("hash"), { a: "1", b: "2" });
  await client.zadd("scores", 1.5, "a");
  deepEqual(await client.zrange("scores", 0, -1, "WITHSCORES"), ["a", "1.5"]);

  const [counted, refused] = await client.multi().incr("count").incr("hash").exec();
  deepEqual(counted, [null, 1]);
  match(refused[0].message, /^WRONGTYPE/);
  await client.pipeline(Array.from({ length: 500 }, (_, n) => ["set", `key:${n}`, n])).exec();
  equal(new Set((await client.scanStream({ match: "key:*" }).toArray()).flat()).size, 500);

  client.defineCommand("add", { numberOfKeys: 1, lua: "return redis.call('INCRBY', KEYS[1], 2)" });
  equal(await client.add("count"), 3);
  await listener.subscribe("news");
  const message = next("message");
  equal(await client.publish("news", "before"), 1);
  deepEqual(await message, ["news", "before"]);

  const popped = other.blpop("jobs", 0);
  await crash();
  equal(await client.add("count"), 5);
  await client.rpush("jobs", "job");
  deepEqual(await popped, ["jobs", "job"]);
  const later = next("message");
  while ((await client.publish("news", "after")) === 0);
  deepEqual(await later, ["news", "after"]);
});
