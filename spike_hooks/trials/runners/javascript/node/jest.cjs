// A reporter for jest.
const { readFileSync } = require("node:fs");
const { hideOurArguments, progress, write } = require("./results.cjs");

const MARKS_FAILING = require.resolve("./jest_failing.cjs");

hideOurArguments();

module.exports = class {
  onTestFileStart({ path, context }) {
    progress(path, [], true);
    // As an option, this would replace the project's own set-up.
    const setup = context.config.setupFilesAfterEnv;
    if (!setup.includes(MARKS_FAILING) && /\.failing\b/.test(readFileSync(path, "utf8"))) setup.push(MARKS_FAILING);
  }

  onTestCaseStart({ path }, test) {
    progress(path, [...test.ancestorTitles, test.title], true);
  }

  onTestCaseResult({ path }, test) {
    progress(path, [...test.ancestorTitles, test.title], false);
  }

  onTestFileResult({ path }) {
    progress(path, [], false);
  }

  onRunComplete(_contexts, { testResults }) {
    // Projects can share a file, and finish in any order.
    const project = (file) => file.displayName?.name ?? "";
    write([...testResults].sort((a, b) => project(a).localeCompare(project(b))).flatMap(resultsOf));
  }
};

const isFailing = (test) => test.failing || test.invocations < 0;

function resultsOf({ testFilePath: file, testResults, testExecError, failureMessage }) {
  const results = testResults.map((test) => ({
    file,
    titles: [...test.ancestorTitles, test.title],
    outcome: test.status === "failed" || (test.status === "passed" && !isFailing(test)) ? test.status : "skipped",
    errors: test.failureMessages,
    ms: test.duration,
  }));
  if (testExecError) results.push({ file, titles: [], outcome: "failed", errors: [failureMessage] });
  return results;
}
