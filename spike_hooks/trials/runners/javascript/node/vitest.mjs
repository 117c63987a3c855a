// A reporter for vitest. Its own JSON leaves out the errors of hooks, and those that no test caught.
import { createRequire } from "node:module";

const { describeError, progress, write } = createRequire(import.meta.url)("./results.cjs");

export default class {
  // News of single tests is sent late, so an endless loop would be blamed on the test before it.
  onTestModuleQueued({ moduleId }) {
    progress(moduleId, [], true);
  }

  onTestModuleEnd({ moduleId }) {
    progress(moduleId, [], false);
  }

  onTestRunEnd(modules, errors) {
    this.onFinished(modules.map((module) => module.task), errors);
  }

  // The only name that vitest 2 and older know.
  onFinished(files = [], errors = []) {
    // Projects can share a file, and finish in any order.
    const sorted = [...files].sort((a, b) => (a.projectName ?? "").localeCompare(b.projectName ?? ""));
    const uncaught = errors.length ? [{ titles: [], outcome: "failed", errors: errors.map(describeError) }] : [];
    write([...sorted.flatMap((file) => resultsOf(file, file.filepath, [])), ...uncaught]);
  }
}

function resultsOf(task, file, titles) {
  const { state, errors = [], duration } = task.result ?? {};
  const outcome = state === "fail" ? "failed" : state === "pass" && !task.fails ? "passed" : "skipped";
  const own = { file, titles, outcome, errors: errors.map(describeError), ms: duration };
  if (!task.tasks) return [own];
  const inner = task.tasks.flatMap((child) => resultsOf(child, file, [...titles, child.name]));
  if (!errors.length) return inner;
  // A hook that fails before the tests is the failure of each of them.
  const isBlocked = inner.length && inner.every((result) => result.outcome === "skipped");
  return isBlocked ? inner.map((result) => ({ ...result, outcome, errors: own.errors })) : [...inner, own];
}
