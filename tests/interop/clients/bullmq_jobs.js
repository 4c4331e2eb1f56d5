// BullMQ runs priorities, delays, retries and flows, and the server crashes with each one pending.

const { deepEqual, equal, ok } = require("node:assert/strict");
const { EventEmitter, once } = require("node:events");
const { FlowProducer, Queue, QueueEvents, Worker } = require("bullmq");
const { address, crash, expectDisconnection, run } = require("./driver");

const DELAY_MS = 300;
const HOUR_MS = 3_600_000;
const options = { connection: address };
const gate = new EventEmitter();
const ranked = [];

const handlers = {
  rank: (job) => ranked.push(job.opts.priority),
  wait: (job) => Date.now() - job.timestamp,
  square: (job) => job.data.n ** 2,
  sum: async (job) => Object.values(await job.getChildrenValues()).reduce((a, b) => a + b),
  flaky: (job) => {
    if (job.attemptsMade < 2) throw new Error("not yet");
    return job.attemptsMade;
  },
  hold: async () => {
    const released = once(gate, "release");
    gate.emit("holding");
    await released;
    return "held";
  },
};

run(async () => {
  const queue = new Queue("jobs", options);
  const flows = new FlowProducer(options);
  const events = new QueueEvents("jobs", { ...options, lastEventId: "0" });
  const worker = new Worker("jobs", async (job) => handlers[job.name](job), options);
  [queue, flows, events, worker].forEach((part) => part.on("error", expectDisconnection));

  // Results are taken from the stream of events alone, so that a lost event fails the test.
  const results = new Map();
  events.on("completed", ({ jobId, returnvalue }) => {
    results.set(jobId, returnvalue);
    gate.emit("completed");
  });
  const resultOf = async (job) => {
    while (!results.has(job.id)) await once(gate, "completed");
    return results.get(job.id);
  };

  // Queues work of every kind while the worker is held, and checks it after `interruption`.
  const round = async (interruption) => {
    const [held] = await Promise.all([queue.add("hold", {}), once(gate, "holding")]);
    const ranks = await queue.addBulk(
      [3, 1, 4, 2, 5].map((priority) => ({ name: "rank", data: {}, opts: { priority } })),
    );
    const delayed = await queue.add("wait", {}, { delay: DELAY_MS });
    const distant = await queue.add("square", { n: 9 }, { delay: HOUR_MS });
    const flaky = await queue.add("flaky", {}, { attempts: 3, backoff: 20 });
    const square = (n) => ({ name: "square", queueName: "jobs", data: { n } });
    const sum = (...children) => ({ name: "sum", queueName: "jobs", children });
    const flow = await flows.add(sum(square(1), sum(square(2), square(3)), square(4)));

    await interruption();
    gate.emit("release");

    equal(await resultOf(held), "held");
    await Promise.all(ranks.map(resultOf));
    deepEqual(ranked.splice(0), [1, 2, 3, 4, 5]);
    ok((await resultOf(delayed)) >= DELAY_MS);
    equal(await resultOf(flaky), 2);
    equal(await resultOf(flow.job), 30);
    equal(await distant.getState(), "delayed");
    await distant.promote();
    equal(await resultOf(distant), 81);
  };

  await round(async () => {});
  await round(crash);
  const counts = await queue.getJobCounts("completed", "failed", "active", "waiting", "delayed");
  deepEqual(counts, { completed: 30, failed: 0, active: 0, waiting: 0, delayed: 0 });
  await Promise.all([worker, events, flows, queue].map((part) => part.close()));
});
