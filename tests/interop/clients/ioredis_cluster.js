// Writes through ioredis's cluster client until its input ends, then looks for lost writes.

const { deepEqual } = require("node:assert/strict");
const { setTimeout: sleep } = require("node:timers/promises");
const { Cluster } = require("ioredis");
const { address, run } = require("./driver");

run(async () => {
  const [patience, ...tags] = process.argv.slice(3);
  const cluster = new Cluster([address]);
  const keys = tags.flatMap((tag) => [0, 1].map((n) => `{${tag}}node:${n}`));
  const add = (key, number) =>
    cluster.sadd(key, number).catch(async (error) => {
      if (patience !== "retrying") throw error;
      await sleep(50);
      return add(key, number);
    });

  let [isAsked, isOver, rounds] = [false, false, 0];
  process.stdin.on("data", () => (isAsked = true)).on("end", () => (isOver = true));
  for (; !isOver; rounds++) {
    const wasAsked = isAsked;
    await Promise.all(keys.map((key) => add(key, rounds)));
    if (wasAsked) {
      isAsked = false;
      console.log("written");
    }
    await sleep(5);
  }

  const expected = new Set(Array.from({ length: rounds }, (_, number) => String(number)));
  for (const key of keys) deepEqual(new Set(await cluster.smembers(key)), expected, key);
});
