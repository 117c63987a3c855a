// Runs inside a test file. Before version 30, jest's results do not say that a pass was that of a `test.failing`.
// The number of invocations is the one field that reaches a reporter as we leave it.
const key = Object.getOwnPropertySymbols(globalThis).find((symbol) => symbol.description === "JEST_STATE_SYMBOL");

function mark(node) {
  if (node.failing) node.invocations = -1000;
  node.children?.forEach(mark);
}

globalThis[key]?.rootDescribeBlock && globalThis.beforeAll?.(() => mark(globalThis[key].rootDescribeBlock));
