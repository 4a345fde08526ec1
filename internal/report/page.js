"use strict";
// Keeps the page current. It changes only what differs, so that focus, selections, scroll positions
// and what was opened all stay. A page that cannot be refreshed says so, with its age.
const every = 3000, tooOld = 10000;
const toggled = new WeakSet();
let refreshed = Date.now(), failed = false, title = document.title;

function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) {
    old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (name === "open" && toggled.has(old)) continue;
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
    else if (old.getAttribute(name) !== fresh.getAttribute(name)) old.setAttribute(name, fresh.getAttribute(name));
  }
  let next = old.firstChild;
  for (const child of [...fresh.childNodes]) {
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
  if (target.matches("button.copy")) {
    getSelection().selectAllChildren(target.previousElementSibling);
    document.execCommand("copy"); // navigator.clipboard needs HTTPS
  }
});

// The arrow keys move within a matrix.
document.addEventListener("keydown", (event) => {
  const step = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[event.key];
  const cell = event.target.closest(".matrix td");
  if (step && cell) {
    cell.closest("table").rows[cell.parentNode.rowIndex + step[0]]?.cells[cell.cellIndex + step[1]]?.focus();
    event.preventDefault();
  }
});
