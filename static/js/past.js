// What can be done with a comparison afterwards: its menu, and the sheet that shares it.

const sheet = /** @type {HTMLDialogElement} */ (document.getElementById("sheet"));
const link = () => /** @type {HTMLInputElement | null} */ (document.getElementById("link"));

new MutationObserver(() => {
  const input = link();
  if (input) input.value = location.origin + input.dataset.path;
  if (!sheet.open) sheet.showModal();
}).observe(sheet, { childList: true });

document.addEventListener("click", async ({ target }) => {
  const button = target instanceof Element ? target.closest("button") : null;
  if (document.getElementById(`session-${button?.dataset.reveals}`)) document.getElementById("reveal")?.click();
  /** @type {HTMLElement | null | undefined} */ (button?.closest(".menu"))?.hidePopover();
  if (button?.id !== "copy") return;
  link()?.select();
  await navigator.clipboard.writeText(link()?.value ?? "");
  button.textContent = "Copied";
});

// A long press on a phone.
document.getElementById("past")?.addEventListener("contextmenu", (event) => {
  if (!matchMedia("(pointer: coarse)").matches || !(event.target instanceof Element)) return;
  event.preventDefault();
  /** @type {HTMLElement | null | undefined} */ (event.target.closest("tr")?.querySelector(".menu"))?.showPopover();
});

document.addEventListener("htmx:finally:request", ({ target }) => {
  if (target instanceof HTMLFormElement && target.id === "criterion") {
    target.reset();
    target.hidePopover();
  }
});

// The address does not go on naming a comparison that has been deleted.
new MutationObserver(() => {
  if (!document.querySelector(".session") && !document.querySelector(`#past a[href$="${CSS.escape(location.search)}"]`)) history.replaceState(null, "", location.pathname);
}).observe(/** @type {Element} */ (document.getElementById("past")), { childList: true });
