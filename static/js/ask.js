// Model Arena's composer: which models are chosen, and when it is priced or run. The server decides the rest.

const PAUSE_MS = 400;
const MOST_MODELS = 4;
const CHOICES = "arena-models";
const DRAFT = "arena-draft";
/** As long as a sign-in link lasts. */
const DRAFT_MS = 30 * 60 * 1000;

/** @param {string} id */
const field = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));
const form = /** @type {HTMLFormElement} */ (document.getElementById("ask"));
const boxes = () => /** @type {HTMLInputElement[]} */ ([...document.querySelectorAll("#listing input")]);
const chosen = () => field("models").value.split(" ").filter(Boolean);
const session = () => new URLSearchParams(location.search).get("session");
const isSignedIn = document.getElementById("balance") !== null;
let timer = 0;
// Another request would abort this one but not the start, and leave the same prompt to be bought again.
let isStarting = false;

function price() {
  clearTimeout(timer);
  if (isSignedIn && !isStarting) form.requestSubmit(field("edit"));
}

/** A sign-in link opens the first arena, which sends a draft such as this one back here. */
function keepForSignIn() {
  const [run, fields] = [session(), ["prompt", "models"].map((id) => [id, field(id).value])];
  localStorage.setItem(DRAFT, JSON.stringify({ at: Date.now(), path: location.pathname, awaitsSignIn: true, run, fields }));
}

function showChoices() {
  const [keys, words] = [chosen(), field("search").value.toLowerCase().split(" ")];
  for (const box of boxes()) {
    box.checked = keys.includes(box.value);
    box.disabled = !box.checked && keys.length >= MOST_MODELS;
    box.parentElement?.toggleAttribute("hidden", !words.every((word) => box.value.toLowerCase().includes(word)));
  }
}

/** @param {string[]} keys */
function choose(keys) {
  field("models").value = [...new Set(keys)].slice(0, MOST_MODELS).join(" ");
  localStorage.setItem(CHOICES, JSON.stringify({ models: field("models").value, isBlind: field("blind").checked }));
  showChoices();
  price();
}

form.addEventListener("input", ({ target }) => {
  if (target === field("blind")) return choose(chosen());
  clearTimeout(timer);
  timer = setTimeout(price, PAUSE_MS);
  if (!isSignedIn) keepForSignIn();
});

form.addEventListener("click", ({ target }) => {
  const button = target instanceof Element ? target.closest("button") : null;
  const { drop, preset, detach } = button?.dataset ?? {};
  if (drop) choose(chosen().filter((key) => key !== drop));
  if (preset) choose(preset.split(" "));
  if (button?.id === "attach") field("file").click();
  if (detach === undefined) return;
  button?.closest("li")?.remove();
  price();
});

form.addEventListener(
  "submit",
  (event) => {
    const runs = event.submitter?.id === "start";
    if (isStarting || (runs && !field("prompt").value.trim())) {
      event.preventDefault();
      event.stopImmediatePropagation();
      return field("prompt").focus();
    }
    clearTimeout(timer);
    isStarting = runs;
  },
  true,
);

form.addEventListener("htmx:before:response", (event) => {
  if (!(/** @type {CustomEvent} */ (event).detail.ctx.response.headers.has("hx-push-url"))) return;
  field("prompt").value = "";
  field("files").replaceChildren();
  scrollTo({ top: 0 });
});

form.addEventListener("htmx:finally:request", (event) => {
  // One that a newer request replaced ends while that one is still on its way.
  if (!(/** @type {CustomEvent} */ (event).detail.ctx.request.signal.aborted)) isStarting = false;
});

document.getElementById("examples")?.addEventListener("click", ({ target }) => {
  if (!(target instanceof HTMLButtonElement)) return;
  field("prompt").value = target.innerText;
  field("prompt").focus();
  price();
});

field("upload").addEventListener("htmx:finally:request", () => {
  field("file").value = "";
  price();
});

field("listing").addEventListener("change", ({ target }) => {
  const { value, checked } = /** @type {HTMLInputElement} */ (target);
  choose(checked ? [...chosen(), value] : chosen().filter((key) => key !== value));
});
field("picker").addEventListener("htmx:finally:request", showChoices);
field("search").addEventListener("input", showChoices);
field("search").addEventListener("keydown", ({ key }) => {
  const typed = field("search").value.trim();
  const match = /^\S+\/\S+$/.test(typed) ? typed : boxes().find((box) => !box.parentElement?.hidden)?.value;
  if (key !== "Enter" || !typed || !match) return;
  field("search").value = "";
  choose([...chosen(), match]);
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.metaKey || event.ctrlKey)) field("start").click();
  if (event.key === "Escape" && !document.querySelector(":popover-open, dialog[open]")) document.getElementById("stop")?.click();
});

function begin() {
  const last = JSON.parse(localStorage.getItem(CHOICES) ?? "{}");
  const draft = JSON.parse(localStorage.getItem(DRAFT) ?? "null");
  if (draft?.path === location.pathname && Date.now() - draft.at < DRAFT_MS) {
    for (const [id, value] of draft.fields) field(id).value ||= value;
    if (isSignedIn) localStorage.removeItem(DRAFT);
    if (isSignedIn && draft.run && !location.search) return location.replace(`?session=${encodeURIComponent(draft.run)}`);
  }
  if (!isSignedIn && location.search) keepForSignIn();
  if (!form.hasAttribute("data-again")) field("blind").checked = last.isBlind === true;
  field("models").value ||= last.models ?? "";
  if (isSignedIn && /[?&](models|again)=/.test(location.search) && !session()) history.replaceState(null, "", location.pathname);
  choose(chosen());
}

form.addEventListener("htmx:after:init", () => setTimeout(begin), { once: true });
