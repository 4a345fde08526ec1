"use strict";
// Swaps the content in place, which keeps the scroll position, and says so when
// the exporter is gone: a stale page must not look healthy.
async function refresh() {
  const offline = document.getElementById("offline");
  try {
    const response = await fetch(location.origin + location.pathname, { signal: AbortSignal.timeout(10000) });
    const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
    const main = fresh.querySelector("main");
    offline.hidden = response.ok && main !== null;
    if (offline.hidden && getSelection().isCollapsed) {
      document.querySelector("main").replaceWith(main);
      document.title = fresh.title;
    }
  } catch {
    offline.hidden = false;
  }
  setTimeout(refresh, 3000);
}
setTimeout(refresh, 3000);
