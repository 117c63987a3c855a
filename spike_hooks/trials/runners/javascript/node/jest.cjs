// A reporter for jest.
const { hideOurArguments, write } = require("./results.cjs");

hideOurArguments();

module.exports = class {
  onRunComplete(_contexts, { testResults }) {
    // Projects can share a file, and finish in any order.
    const project = (file) => file.displayName?.name ?? "";
    write([...testResults].sort((a, b) => project(a).localeCompare(project(b))).flatMap(resultsOf));
  }
};

function resultsOf({ testFilePath: file, testResults, testExecError, failureMessage }) {
  const results = testResults.map((test) => ({
    file,
    titles: [...test.ancestorTitles, test.title],
    outcome: test.status === "failed" || (test.status === "passed" && !test.failing) ? test.status : "skipped",
    errors: test.failureMessages,
    ms: test.duration,
  }));
  if (testExecError) results.push({ file, titles: [], outcome: "failed", errors: [failureMessage] });
  return results;
}
