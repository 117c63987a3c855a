// A reporter for `node --test`. It prints nothing, and does not wait, since --test-force-exit would cut that short.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { resolve } from "node:path";
import { Transform } from "node:stream";
import { fileURLToPath } from "node:url";
import { inspect } from "node:util";

const { progress, write } = createRequire(import.meta.url)("./results.cjs");
const files = new Map();
let entry; // the file whose process is reporting; see node_entry.cjs

export default new Transform({
  writableObjectMode: true,
  transform({ type, data }, _encoding, done) {
    if (data.file) follow(type, data);
    else if (type === "test:plan") write([...files.values()].flatMap((file) => file.results));
    done();
  },
});

function follow(type, data) {
  const source = data.file.startsWith("file:") ? fileURLToPath(data.file) : resolve(data.file);
  const isFile = type === "test:stderr" || (data.nesting === 0 && resolve(data.name ?? "") === source);
  if (type === "test:stdout") entry = source;
  const path = isFile ? source : (entry ?? source);
  if (!files.has(path)) files.set(path, { path, stderr: "", results: [], titles: [], started: [] });
  const file = files.get(path);
  if (type === "test:stderr") file.stderr += data.message;
  if (type === "test:start") file.titles[data.nesting] = data.name;
  if (type === "test:dequeue") file.started[data.nesting] = data.name;
  if (type === "test:dequeue" || type === "test:complete") {
    progress(path, isFile ? [] : [...file.started.slice(0, data.nesting), data.name], type === "test:dequeue");
  }
  if (type === "test:pass" || type === "test:fail") record(file, data, type === "test:fail", isFile);
}

function record({ path: file, stderr, results, titles: open }, data, failed, isFile) {
  const { error, type, duration_ms: ms } = data.details;
  const isSkipped = data.skip !== undefined || data.todo !== undefined || (data.expectFailure && !failed);
  const outcome = isSkipped ? "skipped" : failed ? "failed" : "passed";
  if (isFile) {
    if (failed || isScript(readFileSync(file, "utf8"))) results.push({ file, titles: [], outcome, errors: [stderr], ms });
    return;
  }
  if (error?.failureType === "subtestsFailed" || (type === "suite" && !failed)) return;
  const titles = [...open.slice(0, data.nesting), data.name];
  const errors = error ? [inspect(error.cause ?? error)] : [];
  // A test that was cancelled has the reason in the suite around it.
  for (const test of failed ? results : []) {
    const isInside = test.titles.length > titles.length && titles.every((title, at) => test.titles[at] === title);
    if (isInside) test.errors.unshift(...errors);
  }
  results.push({ file, titles, outcome, errors, ms });
}

// Node counts any file that runs no test() as one test. It is one only if it asserts on its own.
function isScript(source) {
  return /\bassert\b/.test(source) && !source.includes("node:test");
}
