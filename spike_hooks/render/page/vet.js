// Shortcuts only: every link and fold works without this script.
const PLACES = "article > .file .note.read";
const MOVES = { j: [PLACES, 1], k: [PLACES, -1], n: ["article", 1], p: ["article", -1] };

function neighbour(selector, direction) {
  const here = document.activeElement;
  const all = [...document.querySelectorAll(selector)];
  if (!here.closest("main")) return all[0];
  const side = direction > 0 ? Node.DOCUMENT_POSITION_FOLLOWING : Node.DOCUMENT_POSITION_PRECEDING;
  return all.filter((other) => here.compareDocumentPosition(other) & side).at(direction > 0 ? 0 : -1);
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(MOVES, event.key)) return;
  const target = neighbour(...MOVES[event.key]);
  target?.focus({ preventScroll: true });
  target?.scrollIntoView();
});
