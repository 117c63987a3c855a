// For the --require of `node --test`, whose events name the file that declares a test, and not the one to run it by.
// Only a line of output carries that, so each file's process starts with a blank one.
if (process.env.NODE_TEST_CONTEXT && require("node:worker_threads").isMainThread) {
  process.execArgv = process.execArgv.filter((word) => !word.endsWith(__filename)); // not for what a test forks
  require("node:fs").writeSync(1, " \n");
}
