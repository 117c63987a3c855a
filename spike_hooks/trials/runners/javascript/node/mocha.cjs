// For mocha's --require. Mocha takes only one reporter, so this listens beside the project's own.
const { realpathSync } = require("node:fs");
const { createRequire } = require("node:module");
const { describeError, hideOurArguments, progress, request, write } = require("./results.cjs");

const results = new Map();

if (!process.env.MOCHA_WORKER_ID) {
  hideOurArguments();
  const exported = createRequire(realpathSync(process.argv[1]))("mocha");
  extend(exported.default ?? exported);
}

// Each method is put back when it is first called, for the tests that make a Mocha of their own.
function extend(Mocha) {
  const { loadFilesAsync, run } = Mocha.prototype;

  // Left alone, mocha runs no test at all if one file fails to load.
  Mocha.prototype.loadFilesAsync = async function (...options) {
    Mocha.prototype.loadFilesAsync = loadFilesAsync;
    const { files } = this;
    this.bail(request.stop_at_failure);
    for (const file of files) {
      this.files = [file];
      await loadFilesAsync.apply(this, options).catch((error) => {
        keep(this.suite, (test) => test.file !== file);
        this.ui(this.options.ui); // forgets the describe() that the error left open
        if (request.files && !(file in request.files)) return;
        const standIn = Object.assign(new Mocha.Test(file, () => Promise.reject(error)), { file, isFile: true });
        this.suite.addTest(standIn);
        record(standIn, "failed", error);
      });
    }
    this.files = files;
  };

  Mocha.prototype.run = function (...options) {
    Mocha.prototype.run = run;
    // Every file has been loaded, since any of them may set hooks for all.
    if (request.files) keep(this.suite, isChosen);
    return run
      .apply(this, options)
      .on("test", (test) => test.file && progress(test.file, test.titlePath(), true))
      .on("test end", (test) => test.file && progress(test.file, test.titlePath(), false))
      .on("pass", (test) => record(test, "passed"))
      .on("pending", (test) => record(test, "skipped"))
      .on("fail", (runnable, error) => blamed(runnable).forEach((test) => record(test, "failed", error)))
      .on("end", () => write([...results.values()]));
  };
}

function isChosen(test) {
  const titles = request.files[test.file];
  return test.isFile || titles === null || titles?.includes(test.titlePath().filter(Boolean).join(" > "));
}

function keep(suite, isKept) {
  suite.tests = suite.tests.filter(isKept);
  for (const inner of suite.suites) keep(inner, isKept);
}

// A hook that fails is the failure of each test that it keeps from running.
function blamed(runnable) {
  const blocked = [];
  if (runnable.type === "hook") runnable.parent.eachTest?.((test) => results.has(test) || blocked.push(test));
  return blocked.length ? blocked : [runnable];
}

function record(test, outcome, error) {
  if (results.get(test)?.outcome === "failed") return;
  const { file, duration: ms } = test;
  const titles = test.isFile || !file ? [] : test.titlePath();
  results.set(test, { file, titles, outcome, errors: outcome === "failed" ? [describeError(error)] : [], ms });
}
