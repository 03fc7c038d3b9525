// What the results need beyond htmx: opening a row, thumbs that answer at once, and following the run's state.

let isNew = true;
let wasInProgress = sessionStorage.getItem("arena-started") !== null;
sessionStorage.removeItem("arena-started");

/**
 * A morph leaves `open` alone, so the row stays as the user put it.
 * @param {Element} row
 * @param {boolean} [isOpen]
 */
function open(row, isOpen) {
  row.querySelector(".opener")?.setAttribute("aria-expanded", String(row.toggleAttribute("open", isOpen)));
  row.querySelector("[hx-morph-skip]")?.dispatchEvent(new Event("opened"));
}

document.addEventListener("click", (event) => {
  if (!(event.target instanceof Element)) return;
  const control = event.target.closest("button, a");
  const opener = event.target.closest("[data-opens]")?.querySelector(".opener");
  const row = opener?.closest("tbody");
  if (!(opener instanceof HTMLElement) || !row) return;
  if (!control && getSelection()?.isCollapsed) opener.click();
  else if (control === opener && opener.hasAttribute("aria-controls")) open(row);
  else if (control?.matches(".down[value=down]")) open(row, true);
});

document.addEventListener("htmx:before:request", (event) => {
  const pressed = event.target;
  if (!(pressed instanceof HTMLButtonElement) || !pressed.matches(".thumb")) return;
  const thumbs = [...(pressed.parentElement?.querySelectorAll(".thumb") ?? [])];
  const before = thumbs.map((thumb) => thumb.ariaPressed);
  thumbs.forEach((thumb) => (thumb.ariaPressed = String(thumb === pressed && pressed.value !== "")));
  /** @param {Event} ended */
  const settle = (ended) => {
    const isSaved = /** @type {CustomEvent} */ (ended).detail.ctx.response?.status === 200;
    if (!isSaved) thumbs.forEach((thumb, at) => (thumb.ariaPressed = before[at]));
  };
  pressed.addEventListener("htmx:finally:request", settle, { once: true });
});

function follow() {
  const isInProgress = document.querySelector("#run[data-in-progress]") !== null;
  document.getElementById("controls")?.toggleAttribute("disabled", isInProgress);
  document.querySelector(".tabs")?.toggleAttribute("inert", isInProgress);
  document.querySelectorAll("tbody[open]").forEach((row) => open(row, true));
  // Someone who is typing a note is not pulled away from it.
  const isTyping = document.activeElement?.matches("#run :is(input, select)");
  // Web answers land one by one, so their page goes to them at the start, and only then.
  const isDue = document.querySelector("#run.web") ? isNew : wasInProgress && !isInProgress && !isTyping;
  if (isDue) document.getElementById("run")?.scrollIntoView();
  [wasInProgress, isNew] = [isInProgress, false];
}

document.addEventListener("htmx:after:settle", follow);
follow();
