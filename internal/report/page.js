"use strict";
// Keeps the page current. It changes only what differs, so that focus, selections, scroll positions
// and what was opened all stay. A page that cannot be refreshed says so, with its age.
const every = 3000, tooOld = 10000;
const toggled = new WeakSet();
let refreshed = Date.now(), failed = false, title = document.title;

function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) return patchText(old, fresh.data);
  // A time that is being copied holds still, and a button keeps its answer.
  if (old.matches("time") && isSelected(old) || old.matches("button.copy")) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (name === "open" && toggled.has(old) || name === "tabindex" && toggled.has(old.closest(".matrix"))) continue;
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
    else if (old.getAttribute(name) !== fresh.getAttribute(name)) old.setAttribute(name, fresh.getAttribute(name));
  }
  let next = old.firstChild;
  const wanted = new Set([...fresh.children].map((child) => child.id));
  for (const child of [...fresh.childNodes]) {
    while (next?.id && !wanted.has(next.id)) next = removeUpTo(next, next.nextSibling);
    let match = next;
    // An element with an id is looked for further on, past those that have gone.
    while (child.id && match && match.id !== child.id) match = match.nextSibling;
    if (!match || match.nodeName !== child.nodeName || match.id !== child.id) {
      old.insertBefore(child, next);
      continue;
    }
    next = removeUpTo(next, match).nextSibling;
    patch(match, child);
  }
  removeUpTo(next, null);
}

function isSelected(node) {
  const selection = getSelection();
  return !selection.isCollapsed && selection.containsNode(node, true);
}

// A selection outside the characters that are replaced stays where it is.
function patchText(node, text) {
  const most = Math.min(node.length, text.length);
  let head = 0, tail = 0;
  while (head < most && node.data[head] === text[head]) head++;
  while (head + tail < most && node.data.at(-1 - tail) === text.at(-1 - tail)) tail++;
  node.replaceData(head, node.length - head - tail, text.slice(head, text.length - tail));
}

function removeUpTo(node, end) {
  while (node !== end) {
    const following = node.nextSibling;
    node.remove();
    node = following;
  }
  return end;
}

function showAge() {
  const age = Date.now() - refreshed, stale = failed || age > tooOld;
  const seconds = Math.round(age / 1000);
  document.body.classList.toggle("stale", stale);
  document.getElementById("offline").hidden = !stale;
  document.getElementById("age").textContent = seconds < 120 ? `${seconds} s` : `${Math.round(seconds / 60)} min`;
  document.title = stale ? "out of date · Railscope" : title;
}

async function refresh() {
  try {
    const response = await fetch(location.origin + location.pathname + location.search, { signal: AbortSignal.timeout(tooOld) });
    const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
    failed = !response.ok || !fresh.querySelector("main");
    if (!failed) {
      patch(document.querySelector("main"), fresh.querySelector("main"));
      [title, refreshed] = [fresh.title, Date.now()];
    }
  } catch {
    failed = true;
  }
  showAge();
  setTimeout(refresh, every);
}
setTimeout(refresh, every);
setInterval(showAge, 1000);
document.addEventListener("visibilitychange", showAge);

document.addEventListener("click", ({ target }) => {
  if (target.closest("summary")) toggled.add(target.closest("details"));
  if (target.matches("button.copy")) copy(target);
});

function copy(button) {
  const fill = (event) => {
    event.clipboardData.setData("text/plain", button.parentNode.querySelector(".hosts").textContent);
    event.preventDefault();
  };
  document.addEventListener("copy", fill);
  button.textContent = document.execCommand("copy") ? "Copied" : "Not copied"; // navigator.clipboard needs HTTPS
  document.removeEventListener("copy", fill);
  setTimeout(() => (button.textContent = "Copy"), every);
}

// Each matrix is one stop for the Tab key, at the cell that last had the focus.
document.addEventListener("focusin", ({ target }) => {
  if (!target.matches(".matrix td")) return;
  const matrix = target.closest(".matrix");
  toggled.add(matrix);
  for (const cell of matrix.querySelectorAll("td[tabindex='0']")) cell.tabIndex = -1;
  target.tabIndex = 0;
  document.body.classList.remove("hushed");
});

// The arrow keys move within a matrix, and Escape hides a cell's reason.
document.addEventListener("keydown", (event) => {
  const cell = event.target.closest(".matrix td");
  if (!cell || event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
  if (event.key === "Escape") document.body.classList.add("hushed");
  const step = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[event.key];
  if (step) {
    cell.closest("table").rows[cell.parentNode.rowIndex + step[0]]?.cells[cell.cellIndex + step[1]]?.focus();
    event.preventDefault();
  }
});
