// node-redis with its default settings, which include reconnecting and subscribing again.

const { deepEqual, equal, rejects } = require("node:assert/strict");
const { EventEmitter, once } = require("node:events");
const { createClient, WatchError } = require("redis");
const { address, crash, expectDisconnection, run } = require("./driver");

run(async () => {
  const connect = () => createClient({ socket: address }).on("error", expectDisconnection).connect();
  const [client, other, listener] = await Promise.all([connect(), connect(), connect()]);

  equal(await client.set("text", "żółw", { expiration: { type: "EX", value: 1000 } }), "OK");
  equal(await client.get("text"), "żółw");
  equal(await client.hSet("hash", { a: 1, b: 2 }), 2);
  deepEqual({ ...(await client.hGetAll("hash")) }, { a: "1", b: "2" });
  await client.zAdd("scores", { value: "a", score: 1.5 });
  deepEqual(await client.zRangeWithScores("scores", 0, -1), [{ value: "a", score: 1.5 }]);
  await rejects(client.incr("hash"), /WRONGTYPE/);

  deepEqual(await client.multi().incr("count").get("count").exec(), [1, "1"]);
  await client.watch("count");
  await other.incr("count");
  await rejects(client.multi().incr("count").exec(), WatchError);
  await Promise.all(Array.from({ length: 500 }, (_, n) => client.set(`key:${n}`, n)));
  const keys = new Set();
  for await (const page of client.scanIterator({ MATCH: "key:*" })) page.forEach((k) => keys.add(k));
  equal(keys.size, 500);

  equal(await client.eval("return redis.call('INCR', KEYS[1])", { keys: ["count"] }), 3);
  const [popped] = await Promise.all([other.blPop("jobs", 0), client.rPush("jobs", "job")]);
  deepEqual(popped, { key: "jobs", element: "job" });
  const inbox = new EventEmitter();
  await listener.subscribe("news", (text) => inbox.emit("news", text));
  const message = once(inbox, "news");
  equal(await client.publish("news", "before"), 1);
  deepEqual(await message, ["before"]);

  const back = [client, listener].map((one) => new Promise((ready) => one.once("ready", ready)));
  await crash();
  await Promise.all(back);
  equal(await client.get("count"), "3");
  const later = once(inbox, "news");
  equal(await client.publish("news", "after"), 1);
  deepEqual(await later, ["after"]);
});
