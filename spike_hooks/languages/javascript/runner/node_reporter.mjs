// A reporter for `node --test` that writes its results in the format of `jest --json`.
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { inspect } from "node:util";

export default async function* report(events) {
  const files = new Map();
  for await (const { type, data } of events) {
    if (!data.file) continue;
    const name = data.file.startsWith("file:") ? fileURLToPath(data.file) : resolve(data.file);
    if (!files.has(name)) files.set(name, { name, status: "passed", message: "", assertionResults: [], titles: [] });
    const file = files.get(name);
    if (type === "test:stderr") file.message += data.message;
    if (type === "test:start") file.titles[data.nesting] = data.name;
    if (type === "test:pass" || type === "test:fail") record(file, data, type === "test:fail");
  }
  yield JSON.stringify({ testResults: [...files.values()] });
}

function record(file, { name, nesting, skip, todo, details }, failed) {
  const ancestorTitles = file.titles.slice(0, nesting);
  const { error } = details;
  const failureMessages = error ? [inspect(error.cause ?? error)] : [];
  if (nesting === 0 && resolve(name) === file.name) {
    if (failed) file.status = "failed";
    else file.isScript = isScript(readFileSync(file.name, "utf8"));
    return;
  }
  if (error?.failureType === "subtestsFailed") return;
  if (failed) {
    // A test that was cancelled has the reason in the suite around it.
    const titles = [...ancestorTitles, name];
    const inside = file.assertionResults.filter((test) => titles.every((title, at) => test.ancestorTitles[at] === title));
    for (const test of inside) test.failureMessages.unshift(...failureMessages);
  }
  if (details.type === "suite" && !failed) return;
  const status = skip !== undefined || todo !== undefined ? "skipped" : failed ? "failed" : "passed";
  file.assertionResults.push({ ancestorTitles, title: name, status, failureMessages, duration: details.duration_ms });
}

// Node counts any file that runs no test() as one test. It is one only if it asserts on its own.
function isScript(source) {
  return /\bassert\b/.test(source) && !source.includes("node:test");
}
