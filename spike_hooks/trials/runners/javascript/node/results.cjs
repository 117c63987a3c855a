// What the reporters share: the request of node_shim.py, and the file in which they answer it.
const { appendFileSync, readFileSync, writeFileSync } = require("node:fs");
const { relative } = require("node:path");
const { inspect } = require("node:util");

// Read at once, since a test may change the environment.
const { SPIKE_GIVEN, SPIKE_REQUEST, SPIKE_RESULTS } = process.env;

exports.request = JSON.parse(readFileSync(SPIKE_REQUEST, "utf8"));

// Tests that run in the runner's own process may parse its arguments, as those of a command-line tool do.
exports.hideOurArguments = () => process.argv.splice(2, Infinity, ...JSON.parse(SPIKE_GIVEN));

// Each result is {file, titles, outcome, errors, ms}. One without titles is its file's, and one without a file is the run's.
exports.write = (results) => writeFileSync(SPIKE_RESULTS, JSON.stringify(results));

// Says that a test, or without titles a file, starts or ends.
exports.progress = (file, titles, isRunning) => {
  const { checkout, progress } = exports.request;
  const test = [relative(checkout, file), titles.filter(Boolean).join(" > ")].filter(Boolean).join("::");
  appendFileSync(progress, `${JSON.stringify([test, isRunning])}\n`);
};

exports.describeError = (error) => {
  const { name = "Error", message = "", stack } = error ?? {};
  if (typeof stack !== "string") return message ? `${name}: ${message}` : inspect(error);
  return stack.includes(message) ? stack : `${name}: ${message}\n${stack}`;
};
