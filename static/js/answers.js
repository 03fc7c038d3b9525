// The answers: tabs that follow the swipe, columns that scroll together, and the clock between frames.

const TICK_MS = 100;

/** @param {string} selector */
const all = (selector) => /** @type {HTMLElement[]} */ ([...document.querySelectorAll(selector)]);
/** @type {WeakSet<Element>} Those whose next scroll event is of this script's making. */
const moved = new WeakSet();

function markTab() {
  const [row] = all("#answers");
  const [place] = all("#place");
  if (!place) return;
  const at = Math.round(row.scrollLeft / row.clientWidth);
  const tabs = all("[data-tab]");
  tabs.forEach((tab, index) => (tab.ariaCurrent = index === at ? "true" : null));
  all(".answer").forEach((answer, index) => answer.toggleAttribute("data-aside", index !== at));
  if (place.textContent === String(at + 1)) return;
  place.textContent = String(at + 1);
  tabs[at]?.parentElement?.scrollTo({ left: tabs[at].offsetLeft - 48 });
}

/** @param {number} index */
function show(index) {
  all("#answers")[0].scrollLeft = all(".answer")[index].offsetLeft - all(".answer")[0].offsetLeft;
}

/** @param {Element} leader */
function follow(leader) {
  if (moved.delete(leader) || !all("#sync:checked").length) return;
  const share = leader.scrollTop / (leader.scrollHeight - leader.clientHeight || 1);
  for (const body of all(".answer .body").filter((other) => other !== leader)) {
    const before = body.scrollTop;
    body.scrollTop = share * (body.scrollHeight - body.clientHeight);
    if (body.scrollTop !== before) moved.add(body);
  }
}

document.addEventListener(
  "scroll",
  ({ target }) => {
    if (target instanceof Element && target.matches("#answers")) markTab();
    if (target instanceof Element && target.matches(".answer .body")) follow(target);
  },
  true,
);

document.addEventListener("click", ({ target }) => {
  const index = all("[data-tab]").findIndex((tab) => target instanceof Node && tab.contains(target));
  if (index >= 0) show(index);
});

document.addEventListener("keydown", (event) => {
  const tabs = all("[data-tab]");
  const at = tabs.findIndex((tab) => tab === event.target);
  const step = { ArrowLeft: tabs.length - 1, ArrowRight: 1 }[event.key];
  if (at < 0 || step === undefined) return;
  event.preventDefault();
  tabs[(at + step) % tabs.length].focus({ preventScroll: true });
  show((at + step) % tabs.length);
});

document.addEventListener("htmx:after:settle", markTab);
markTab();

setInterval(() => {
  for (const clock of all("[data-elapsed]")) {
    clock.dataset.elapsed = String(Number(clock.dataset.elapsed) + TICK_MS);
    clock.textContent = `${(Number(clock.dataset.elapsed) / 1000).toFixed(1)} s`;
  }
}, TICK_MS);
