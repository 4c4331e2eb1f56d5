// What the Node drivers share.

const { once } = require("node:events");

const PATIENCE_MS = 120_000;

exports.address = { host: "127.0.0.1", port: Number(process.argv[2]) };

// Has the server killed, and resolves once it is back.
exports.crash = async () => {
  console.log("crash");
  await once(process.stdin, "data");
};

// An `error` listener that lets through only what a crash of the server causes.
exports.expectDisconnection = (error) => {
  if (!/ECONNREFUSED|ECONNRESET|EPIPE|closed|LOADING/.test(error.message)) throw error;
};

exports.run = async (main) => {
  setTimeout(() => {
    throw new Error("gave up waiting");
  }, PATIENCE_MS);
  // Node would print a failed command whole, script and all.
  await main().catch((error) => {
    console.error(error.stack);
    process.exit(1);
  });
  console.log("finished");
  process.exit();
};
