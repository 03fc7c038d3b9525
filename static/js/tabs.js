// The row of task tabs: arrow keys, and scroll buttons where it overflows. Each tab is a link to its own page.

const KEEP_FOCUS = "arena-tab-focus";

/** @param {string} selector */
const all = (selector) => /** @type {HTMLElement[]} */ ([...document.querySelectorAll(selector)]);

function showArrows() {
  const [list] = all("[role=tablist]");
  const [back, forward] = all("[data-scroll]");
  back.hidden = list.scrollLeft < 4;
  forward.hidden = list.scrollLeft + list.clientWidth > list.scrollWidth - 4;
}

/** Scrolls the row only, and never the page. */
function reveal() {
  const [list] = all("[role=tablist]");
  const [tab] = all("[role=tab][aria-selected=true]");
  list.scrollLeft = tab.offsetLeft + tab.offsetWidth > list.clientWidth - 56 ? tab.offsetLeft - 64 : 0;
  if (sessionStorage.getItem(KEEP_FOCUS)) tab.focus({ preventScroll: true });
  showArrows();
}

document.addEventListener("keydown", (event) => {
  const tabs = all("[role=tab]");
  const at = tabs.findIndex((tab) => tab === event.target);
  const to = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: -1 }[event.key];
  if (at < 0 || to === undefined || event.altKey || event.metaKey) return;
  event.preventDefault();
  const tab = tabs.at(to % tabs.length);
  if (tab === event.target) return;
  sessionStorage.setItem(KEEP_FOCUS, "yes");
  tab?.click();
});

document.addEventListener("click", (event) => {
  if (!(event.target instanceof Element)) return;
  if (event.target.closest("[role=tab][aria-selected=true]")) event.preventDefault();
  const direction = event.target.closest("[data-scroll]")?.getAttribute("data-scroll");
  if (direction) all("[role=tablist]")[0].scrollBy({ left: 240 * Number(direction), behavior: "auto" });
});

document.addEventListener("scroll", showArrows, true);
document.addEventListener("htmx:after:settle", showArrows);
window.addEventListener("resize", reveal);
document.fonts.ready.then(() => {
  reveal();
  sessionStorage.removeItem(KEEP_FOCUS);
});
