// Dialogs that the server fills, and buttons that copy text. A dialog is removed when it closes, and any token in it with it.

const AGENT = "arena-agent";

/** @param {string} address */
async function open(address) {
  document.getElementById("account")?.hidePopover();
  const dialog = Object.assign(document.createElement("dialog"), { className: "card", ariaLabel: "Dialog" });
  dialog.innerHTML = `<form method="dialog"><button class="round" aria-label="Close"><svg class="icon"><use href="#i-close"/></svg></button></form><div class="stack"></div>`;
  dialog.addEventListener("close", () => dialog.remove());
  dialog.addEventListener("change", ({ target }) => target instanceof HTMLInputElement && target.name === "agent" && localStorage.setItem(AGENT, target.value));
  document.body.append(dialog);
  dialog.showModal();
  await Reflect.get(window, "htmx").ajax("GET", address, { target: dialog.lastElementChild, source: dialog.lastElementChild });
  dialog.ariaLabel = dialog.querySelector("h2")?.textContent ?? "Dialog";
  for (const choice of dialog.querySelectorAll("input")) {
    if (choice.name === "agent" && choice.value === localStorage.getItem(AGENT)) choice.checked = true;
  }
}

/** @param {Element} within */
function unmask(within) {
  within.querySelectorAll("[data-secret]").forEach((secret) => secret.replaceChildren(secret.getAttribute("data-secret") ?? ""));
}

/** @param {Element} button It follows the text that it copies. */
async function copy(button) {
  const shown = /** @type {Element} */ (button.previousElementSibling);
  const whole = /** @type {Element} */ (shown.cloneNode(true));
  unmask(whole);
  try {
    await navigator.clipboard.writeText(whole.textContent ?? "");
    button.textContent = "Copied";
  } catch {
    unmask(shown);
    getSelection()?.selectAllChildren(shown);
    button.textContent = "Press Ctrl+C";
  }
}

document.addEventListener("click", ({ target }) => {
  if (!(target instanceof Element)) return;
  const address = target.closest("[data-dialog]")?.getAttribute("data-dialog");
  if (address) open(address);
  if (target.matches(".copy [data-copy]")) copy(target);
  if (target.id === "unmask") unmask(document.body);
});

// A first sign-in ends at an address with this fragment.
if (location.hash === "#setup") {
  history.replaceState(history.state, "", location.pathname + location.search);
  open("/setup");
}
