// A reporter for `node --test`.
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { inspect } from "node:util";

export default async function* report(events) {
  const files = new Map();
  for await (const { type, data } of events) {
    if (!data.file) continue;
    const path = data.file.startsWith("file:") ? fileURLToPath(data.file) : resolve(data.file);
    if (!files.has(path)) files.set(path, { path, stderr: "", results: [], titles: [] });
    const file = files.get(path);
    if (type === "test:stderr") file.stderr += data.message;
    if (type === "test:start") file.titles[data.nesting] = data.name;
    if (type === "test:pass" || type === "test:fail") record(file, data, type === "test:fail");
  }
  yield JSON.stringify([...files.values()].flatMap((file) => file.results));
}

function record({ path: file, stderr, results, titles: open }, { name, nesting, skip, todo, details }, failed) {
  const { error, type, duration_ms: ms } = details;
  const outcome = skip !== undefined || todo !== undefined ? "skipped" : failed ? "failed" : "passed";
  if (nesting === 0 && resolve(name) === file) {
    if (failed || isScript(readFileSync(file, "utf8"))) results.push({ file, titles: [], outcome, errors: [stderr], ms });
    return;
  }
  if (error?.failureType === "subtestsFailed" || (type === "suite" && !failed)) return;
  const titles = [...open.slice(0, nesting), name];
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
