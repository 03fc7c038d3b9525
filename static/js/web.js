// What Web Arena adds: the scheme before the address, Enter to run, and clocks that tick between updates.

const query = () => /** @type {HTMLInputElement} */ (document.getElementById("query"));
/** @type {WeakMap<Element, number>} When each clock's work began. A later reading may only move that earlier. */
const began = new WeakMap();

/** Moves a typed or pasted scheme out of the field, so that it is never there twice. */
function liftScheme() {
  const [prefix, scheme] = ["prefix", "scheme"].map((id) => document.getElementById(id));
  const typed = /^\s*https?:\/\//i.exec(query().value)?.[0];
  if (!prefix || !(scheme instanceof HTMLInputElement) || (!typed && query().value)) return;
  prefix.textContent = scheme.value = typed?.trim().toLowerCase() ?? "https://";
  if (typed) query().value = query().value.slice(typed.length);
}

/** The results say what they answer only once the field says something else. */
function nameQuery() {
  const asked = document.getElementById("asked");
  const typed = `${document.getElementById("prefix")?.textContent ?? ""}${query().value}`;
  if (asked) asked.hidden = asked.textContent?.split(" · ")[0] === typed;
}

function tick() {
  for (const clock of document.querySelectorAll("[data-ms]")) {
    began.set(clock, Math.min(began.get(clock) ?? Infinity, performance.now() - Number(clock.getAttribute("data-ms"))));
    clock.textContent = `${((performance.now() - (began.get(clock) ?? 0)) / 1000).toFixed(1)} s`;
  }
}

document.addEventListener(
  "input",
  (event) => {
    if (event.target !== query()) return;
    liftScheme();
    nameQuery();
  },
  true,
);

document.addEventListener("keydown", (event) => {
  const start = document.querySelector("#start:enabled");
  if (event.key !== "Enter" || event.isComposing || event.target !== query() || !(start instanceof HTMLElement)) return;
  event.preventDefault();
  start.click();
});

document.addEventListener("click", (event) => {
  if (!(event.target instanceof Element)) return;
  // A card that has shrunk may have left the window.
  event.target.closest(".more[aria-expanded=true]")?.closest(".cards > .lane")?.scrollIntoView({ block: "nearest" });
  if (event.target.closest(".raw")) document.getElementById("raw-body")?.replaceChildren();
});

document.addEventListener("htmx:after:settle", () => [tick, nameQuery].forEach((step) => step()));
setInterval(tick, 100);
nameQuery();
