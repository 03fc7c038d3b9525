// What every page needs: the message that floats above it, forgetting a draft at sign-out, and folding the history.

const toast = document.getElementById("toast");

/** @param {string} text */
function show(text) {
  const notice = Object.assign(document.createElement("p"), { className: "notice bad", textContent: text });
  toast?.replaceChildren(notice);
}

document.addEventListener("click", () => toast?.replaceChildren(), true);

document.addEventListener("htmx:error", (event) => {
  // A request that a newer one replaced has not failed.
  const { error } = /** @type {CustomEvent} */ (event).detail;
  if (error instanceof TypeError) show("Arena could not be reached, so that was not saved. Check the connection, and try again.");
});

document.getElementById("sign-out")?.addEventListener("submit", () => localStorage.removeItem("arena-draft"));

const fold = document.getElementById("fold");
fold?.setAttribute("aria-expanded", localStorage.getItem("arena-history") ?? "true");
fold?.addEventListener("click", () => {
  fold.ariaExpanded = String(fold.ariaExpanded !== "true");
  localStorage.setItem("arena-history", fold.ariaExpanded);
});
