// What every page needs: the message that floats above it, signing in and out, and folding the history.

const toast = document.getElementById("toast");

/** @param {string} text */
function show(text) {
  const notice = Object.assign(document.createElement("p"), { className: "notice bad", textContent: text });
  toast?.replaceChildren(notice);
}

// Only the top layer is above a dialog.
if (toast) new MutationObserver(() => {
  toast.hidePopover();
  toast.togglePopover(toast.hasChildNodes());
}).observe(toast, { childList: true });

document.addEventListener("click", ({ target }) => toast?.contains(/** @type {Node} */ (target)) || toast?.replaceChildren(), true);

document.addEventListener("htmx:error", (event) => {
  // A request that a newer one replaced has not failed.
  const { error } = /** @type {CustomEvent} */ (event).detail;
  if (error instanceof TypeError) show("Arena could not be reached, so that was not saved. Check the connection, and try again.");
});

document.getElementById("sign-out")?.addEventListener("submit", () => localStorage.removeItem("arena-draft"));

document.addEventListener("htmx:before:response", (event) => {
  const target = /** @type {CustomEvent} */ (event).detail.ctx.response.headers.get("arena-enter");
  if (!target) return;
  history.replaceState(null, "", target);
  location.reload();
});

document.querySelector("#account[data-tracked]")?.addEventListener("toggle", () => navigator.sendBeacon("/events/signup-opened"), { once: true });

const fold = document.getElementById("fold");
fold?.setAttribute("aria-expanded", localStorage.getItem("arena-history") ?? "true");
fold?.addEventListener("click", () => {
  fold.ariaExpanded = String(fold.ariaExpanded !== "true");
  localStorage.setItem("arena-history", fold.ariaExpanded);
});
