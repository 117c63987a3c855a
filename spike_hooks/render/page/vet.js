// Links and folds work without this script. It adds the keys, more context, ticks and comments.
const PLACES = ".note[id]";
const LINES_AT_ONCE = 20;
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

// Moving. Where you are is where the page is scrolled to, however it got there.

function goTo(target) {
  if (!target) return;
  // Code just above it may be taller than its estimate. If that were laid out after the jump, it would push the target away.
  const { top } = target.getBoundingClientRect();
  const isNear = (run) => Math.abs(top - run.getBoundingClientRect().bottom) < 3 * innerHeight;
  for (const run of all(".run.long").filter(isNear)) run.classList.remove("long");
  target.focus({ preventScroll: true });
  target.scrollIntoView();
}

// How far an element is below the line where a jump would put it.
const offset = (element) => element.getBoundingClientRect().top - parseFloat(getComputedStyle(element).scrollMarginTop);
const next = (selector) => all(selector).find((element) => offset(element) > 2);
const previous = (selector) => all(selector).findLast((element) => offset(element) < -2);

function placeInView() {
  const isInView = (note) => note.getBoundingClientRect().top > 0 && note.getBoundingClientRect().top < innerHeight;
  return [document.activeElement.closest(PLACES), ...all(PLACES)].find((note) => note && isInView(note));
}

// More context. A gap holds one template with all its lines, or one for each of its ends.

function showMore(gap, isDown) {
  const templates = all("template", gap);
  const waiting = (template) => [...template.content.children];
  const rows = isDown ? waiting(templates[0]).slice(0, LINES_AT_ONCE) : waiting(templates.at(-1)).slice(-LINES_AT_ONCE);
  if (isDown) gap.before(...rows);
  else gap.after(...rows);
  const left = (gap.dataset.size -= rows.length);
  gap.querySelector("span").textContent = `${left} line${left === 1 ? "" : "s"}`;
  if (!left) gap.remove();
  if (!waiting(templates[0]).length) gap.querySelector(".down")?.remove();
  if (!waiting(templates.at(-1)).length) gap.querySelector(".up")?.remove();
}

// Ticks and comments. A place's key stands for its branch, its code and its reason.

function load(key) {
  try {
    return JSON.parse(localStorage.getItem(`spike-hooks:${key}`)) ?? {};
  } catch {
    return {};
  }
}

function save(key, review) {
  try {
    localStorage.setItem(`spike-hooks:${key}`, JSON.stringify(review));
  } catch {
    // The browser refuses storage, so they last until the page is closed.
  }
}

function showTick(key, isRead) {
  for (const element of all(`[data-key="${key}"]`)) {
    if (element.matches("input")) element.checked = isRead;
    else element.classList.toggle("ticked", isRead);
  }
}

function showTotals(article) {
  const notes = all(".note.read[id]", article);
  if (!notes.length) return;
  const comments = notes.flatMap((note) => {
    const text = note.querySelector("textarea").value.trim();
    return text ? `${note.querySelector(".at").textContent}: ${text}` : [];
  });
  article.querySelector("footer").hidden = !comments.length;
  article.querySelector("footer pre").textContent = comments.join("\n");
  const ticked = all(".note.ticked", article).length;
  const summary = ticked ? `✓ ${ticked} of ${notes.length} ticked off` : "";
  document.querySelector(`nav [href="#${article.id}"] .ticks`).textContent = summary;
}

function comment(note) {
  const field = note?.querySelector("textarea");
  if (!field) return;
  field.hidden = false;
  field.focus();
}

async function copy(button) {
  const text = button.closest("footer").querySelector("pre");
  getSelection().selectAllChildren(text); // If the browser refuses, Ctrl-C does it.
  await navigator.clipboard?.writeText(text.textContent).catch(() => {});
}

const KEYS = {
  j: () => goTo(next(PLACES)),
  k: () => goTo(previous(PLACES)),
  n: () => goTo(next("article")),
  p: () => goTo(previous("article")),
  x: () => placeInView()?.querySelector("input")?.click(),
  c: () => comment(placeInView()),
};

addEventListener("keydown", (event) => {
  if (event.target.matches("textarea")) {
    if (event.key === "Escape") event.target.closest(PLACES).focus();
  } else if (Object.hasOwn(KEYS, event.key) && !(event.ctrlKey || event.metaKey || event.altKey)) {
    event.preventDefault();
    KEYS[event.key]();
  }
});

addEventListener("click", ({ target }) => {
  if (target.matches(".gap button")) showMore(target.parentElement, target.matches(".down"));
  else if (target.matches(".comment")) comment(target.closest(PLACES));
  else if (target.matches(".copy")) copy(target);
  else if (target.closest("a")) goTo(document.querySelector(target.closest("a").hash));
});

addEventListener("input", ({ target }) => {
  const { key } = target.closest("[data-key]").dataset;
  if (target.matches("input")) showTick(key, target.checked);
  save(key, { ...load(key), ...(target.matches("input") ? { isRead: target.checked } : { comment: target.value }) });
  showTotals(target.closest("article"));
});

for (const note of all(".note.read[id]")) {
  const review = load(note.dataset.key);
  if (review.isRead) showTick(note.dataset.key, true);
  if (review.comment) Object.assign(note.querySelector("textarea"), { value: review.comment, hidden: false });
}
all("article").forEach(showTotals);
