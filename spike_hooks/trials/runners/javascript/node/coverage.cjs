// Loaded through NODE_OPTIONS into every process and thread of a run, to ask V8 which lines of the watched files ran.
// Each makes an empty file when it starts, and fills it when it ends. One that stays empty means "we cannot know".
const childProcess = require("node:child_process");
const { randomUUID } = require("node:crypto");
const { readFileSync, writeFileSync } = require("node:fs");
const { SourceMap, syncBuiltinESMExports } = require("node:module");
const { fileURLToPath } = require("node:url");

const { SPIKE_REQUEST, SPIKE_RESULTS } = process.env;
const newFile = () => `${SPIKE_RESULTS}.${randomUUID()}.lines`;
const giveUp = () => writeFileSync(newFile(), "");

quietly(() => {
  // `node --test` itself has no inspector, and only starts the processes that run the tests.
  if (process.execArgv.includes("--test") && !/isolation[= ]none/.test(process.execArgv.join(" "))) return;
  const answer = newFile();
  writeFileSync(answer, "");
  // V8 has one set of counters, and whoever reads them resets them. The project's own coverage comes first.
  if (process.env.NODE_V8_COVERAGE) return;
  const { watch } = JSON.parse(readFileSync(SPIKE_REQUEST, "utf8"));
  const { Session } = require("node:inspector");
  const session = new Session();
  const post = session.post.bind(session);
  const ask = (method, parameters) => {
    let reply;
    post(method, parameters, (_error, result) => (reply = result));
    return reply;
  };
  let isOurs = true;
  before(Session.prototype, "post", (method) => (isOurs &&= !String(method).includes("Coverage")));
  session.connect();
  ask("Profiler.enable");
  ask("Profiler.startPreciseCoverage", { callCount: true, detailed: true });
  watchChildren();
  atEnd(() => {
    if (isOurs) quietly(() => writeFileSync(answer, JSON.stringify(collect(session, ask, watch))));
    isOurs = false;
  });
});

// Nothing here may fail a test.
function quietly(action) {
  try {
    action();
  } catch {}
}

function before(owner, name, listener) {
  const original = owner[name];
  owner[name] = function (...parameters) {
    quietly(() => listener(...parameters));
    return original.apply(this, parameters);
  };
}

// A child with an environment of its own does not load this file.
function watchChildren() {
  const check = (options) => String(options).includes(__filename) || giveUp();
  before(childProcess.ChildProcess.prototype, "spawn", ({ args, envPairs }) => {
    if (!/vitest\/dist\/workers\/watchdog/.test(args)) check(envPairs); // which runs no test
  });
  for (const name of ["spawnSync", "execSync", "execFileSync"]) {
    before(childProcess, name, (...given) => check((given.find((it) => it?.env)?.env ?? process.env).NODE_OPTIONS));
  }
  syncBuiltinESMExports();
}

function atEnd(finish) {
  const { emit } = process;
  const kill = process.kill.bind(process, process.pid);
  // After the other listeners, which may run watched code.
  process.emit = function (event, ...parameters) {
    // A worker has only half a second once it is signalled, so it answers when vitest first tells it to stop.
    if (event === "message" && parameters[0]?.__vitest_worker_request__ && parameters[0].type === "stop") finish();
    const result = emit.call(this, event, ...parameters);
    if (event === "exit" && process._exiting) finish();
    return result;
  };
  if (!process.send || !/node_modules\/(vitest|tinypool)\//.test(process.argv[1])) return;
  // This is how vitest ends its workers. A test's own emit() has no number, and its own listener decides for itself.
  process.on("SIGTERM", (_name, number) => {
    if (!number || process.listenerCount("SIGTERM") > 1) return;
    finish();
    kill("SIGKILL");
  });
}

// For each time that a watched file was loaded: its path, and whether each line ran, or null if that is unknown.
function collect(session, ask, watch) {
  const pathOf = ({ url }) => (url.startsWith("file:///") ? fileURLToPath(url) : url.split("?")[0]);
  const scripts = ask("Profiler.takePreciseCoverage").result.filter((script) => watch.includes(pathOf(script)));
  if (scripts.length) ask("Debugger.enable");
  const found = scripts.map((script) => {
    const { scriptSource } = ask("Debugger.getScriptSource", { scriptId: script.scriptId });
    const path = pathOf(script);
    return [path, linesOf(script, scriptSource, readFileSync(path, "utf8"), sourceMapOf(path, scriptSource))];
  });
  session.disconnect();
  return found;
}

// Since version 5, vitest keeps it beside the code.
function sourceMapOf(path, code) {
  const inline = [...code.matchAll(/^\/\/# sourceMappingURL=data:[^,\n]*base64,(\S+)/gm)].pop()?.[1];
  if (inline) return Buffer.from(inline, "base64");
  return globalThis.__vitest_worker__?.evaluatedModules?.getModuleById(path)?.meta?.sourceMap;
}

// A line ran if any word of it did.
function linesOf({ functions }, code, original, sourceMap) {
  const ran = new Uint8Array(code.length).fill(1);
  const ranges = functions.flatMap((it) => it.ranges);
  ranges.sort((a, b) => a.startOffset - b.startOffset || b.endOffset - a.endOffset);
  for (const { startOffset, endOffset, count } of ranges) ran.fill(count ? 1 : 0, startOffset, endOffset);
  const isAsWritten = code.replace(/^\uFEFF/, "") === original.replace(/^\uFEFF/, "");
  if (!isAsWritten && !sourceMap) return null;
  const map = isAsWritten ? null : new SourceMap(JSON.parse(sourceMap));
  const originalLines = original.split("\n");
  const lines = {};
  let [offset, agreement] = [0, 0];
  code.split("\n").forEach((text, row) => {
    // A runner's wrapper shifts the first line against the map, so all that is on it counts as run.
    const isShifted = map && row === 0;
    for (const { 0: word, index } of text.matchAll(isShifted ? /./g : /[\w$]+/g)) {
      const entry = map ? map.findEntry(row, index) : { generatedLine: row, originalLine: row };
      if (entry.generatedLine !== row || entry.originalLine === undefined) continue;
      lines[entry.originalLine + 1] ||= Boolean(isShifted || ran[offset + index]);
      if (isShifted || entry.generatedColumn !== index) continue;
      agreement += originalLines[entry.originalLine]?.startsWith(word, entry.originalColumn) ? 1 : -1;
    }
    offset += text.length + 1;
  });
  // A map is believed only if most words are where it says.
  return isAsWritten || agreement > 0 ? lines : null;
}
