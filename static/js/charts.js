// Shows the figures of the vendor that is pointed at, focused or chosen, and keeps a leaderboard fresh.

const REFRESH_MS = 2 * 60 * 1000;
let chosen = "";
let refreshedAt = Date.now();

/**
 * The button of the bar or point that an event is about.
 * @param {EventTarget | null} target
 */
function markOf(target) {
  const near = target instanceof Element ? target.closest("[data-detail], [data-of]") : null;
  return near && document.getElementById(near.getAttribute("data-of") ?? near.id);
}

/** @param {HTMLElement | null} pointed */
function light(pointed = null) {
  for (const graph of document.querySelectorAll(".graph")) {
    const marks = [...graph.querySelectorAll("[data-detail]")];
    const lit = marks.find((mark) => mark === pointed) ?? marks.find((mark) => mark.id === chosen);
    marks.forEach((mark) => mark.setAttribute("aria-pressed", String(mark.id === chosen)));
    graph.querySelectorAll("[data-detail], [data-of]").forEach((part) => part.classList.toggle("lit", markOf(part) === lit));
    // SVG paints in order, and the lit point has to be on top.
    const point = graph.querySelector("[data-of].lit:not(:last-child)");
    point?.parentElement?.append(point);
    const [caption, detail] = [graph.querySelector("figcaption"), lit?.getAttribute("data-detail") ?? ""];
    if (caption && caption.textContent !== detail) caption.textContent = detail;
  }
}

document.addEventListener("pointerover", (event) => light(markOf(event.target)));
document.addEventListener("focusin", (event) => light(markOf(event.target)));
document.addEventListener("htmx:after:settle", () => light());
document.addEventListener("click", (event) => {
  const mark = markOf(event.target);
  if (!mark) return;
  chosen = mark.id === chosen ? "" : mark.id;
  light(mark);
});

/** A failure leaves the figures as they are, with their date. */
async function refresh() {
  const address = () => document.getElementById("standings")?.dataset.refresh;
  const asked = address();
  const isDue = Date.now() - refreshedAt >= REFRESH_MS || document.querySelector("[data-warming]");
  if (!asked || document.hidden || !isDue) return;
  refreshedAt = Date.now();
  const text = await fetch(asked).then((reply) => (reply.ok ? reply.text() : "")).catch(() => "");
  if (asked !== address()) return;
  if (text) await Reflect.get(window, "htmx").swap({ text, target: "#standings", swap: "outerMorph", sourceElement: document.body });
  document.getElementById("unrefreshed")?.toggleAttribute("hidden", text !== "");
}

setInterval(refresh, 5_000);
document.addEventListener("visibilitychange", refresh);
light();
