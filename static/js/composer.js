// Sends the composer to the server as it is edited, and keeps a draft of it. What an edit means is decided there.

const PAUSE_MS = 400;
const DRAFT = "arena-draft";
/** As long as a sign-in link lasts. The draft has to reach the tab that such a link opens. */
const DRAFT_MS = 30 * 60 * 1000;

/** @typedef {{at: number, path: string, awaitsSignIn: boolean, run: string | null, fields: [string, string][]}} Draft */

const form = /** @type {HTMLFormElement} */ (document.getElementById("composer"));
const address = new URLSearchParams(location.search);
const isSignedIn = document.getElementById("balance") !== null;
let timer = 0;
/** @type {[string, string][]} Fields for the next request only. */
let extra = [];
let isRestoring = false;
let isEdited = false;
let isLeaving = false;

/**
 * @param {string} action What the server is to do besides pricing.
 * @param {[string, string][]} fields
 */
function send(action = "", fields = []) {
  const button = /** @type {HTMLButtonElement} */ (document.getElementById("edit"));
  [button.value, extra] = [action, fields];
  form.requestSubmit(button);
  button.value = "";
}

/** @param {string | null} run A saved run to open after signing in, instead of the draft. */
function saveDraft(run = null) {
  const fields = [...new FormData(form)].filter(([name, value]) => typeof value === "string" && name !== "quote");
  try {
    localStorage.setItem(DRAFT, JSON.stringify({ at: Date.now(), path: location.pathname, awaitsSignIn: !isSignedIn, run, fields }));
  } catch {
    // A long paste may not fit, and an older draft must not come back in its place.
    localStorage.removeItem(DRAFT);
  }
}

/** @returns {Draft | null} */
function readDraft() {
  const draft = JSON.parse(localStorage.getItem(DRAFT) ?? "null");
  if (draft && Date.now() - draft.at < DRAFT_MS) return draft;
  localStorage.removeItem(DRAFT);
  return null;
}

function dropFile() {
  /** @type {HTMLInputElement} */ (document.getElementById("file")).value = "";
}

/**
 * Text is sent after a pause in typing, and any other control as soon as it changes.
 * @param {Event} event
 */
function onEdit(event) {
  const { type } = /** @type {HTMLInputElement} */ (event.target);
  if ((type === "text") !== (event.type === "input")) return;
  isEdited = true;
  form.toggleAttribute("data-stale", true);
  saveDraft();
  clearTimeout(timer);
  if (type === "text") timer = setTimeout(send, PAUSE_MS);
  else send(type === "file" ? "upload" : "");
}

form.addEventListener("input", onEdit);
form.addEventListener("change", onEdit);

form.addEventListener("paste", (event) => {
  const row = /** @type {HTMLElement} */ (event.target).dataset.row;
  const text = event.clipboardData?.getData("text/plain") ?? "";
  if (row === undefined || !/[\t\r\n]/.test(text.trim())) return;
  event.preventDefault();
  isEdited = true;
  send(`paste:${row}`, [["clipboard", text]]);
});

form.addEventListener(
  "submit",
  (event) => {
    clearTimeout(timer);
    // An edit would abort the request but not the start, and leave a second Run button for the same list.
    form.inert ||= ["run", "sample"].includes(event.submitter?.getAttribute("value") ?? "");
    isEdited ||= event.submitter?.id !== "edit";
    if (event.submitter?.id === "detach") dropFile();
  },
  true,
);

form.addEventListener("htmx:config:request", (event) => {
  const { body } = /** @type {CustomEvent<{ctx: {request: {body: FormData}}}>} */ (event).detail.ctx.request;
  if (isRestoring) [...body.keys()].filter((name) => name !== "do").forEach((name) => body.delete(name));
  extra.forEach(([name, value]) => body.append(name, value));
  [extra, isRestoring] = [[], false];
});

form.addEventListener("htmx:before:response", (event) => {
  if (!(/** @type {CustomEvent} */ (event).detail.ctx.response.headers.has("hx-redirect"))) return;
  [isEdited, isLeaving] = [false, true];
  localStorage.removeItem(DRAFT);
  sessionStorage.setItem("arena-started", "yes");
});

form.addEventListener("htmx:finally:request", (event) => {
  // One that a newer request replaced ends while that one is still on its way.
  if (isLeaving || /** @type {CustomEvent} */ (event).detail.ctx.request.signal.aborted) return;
  form.inert = false;
  form.toggleAttribute("data-stale", false);
  if (isEdited) saveDraft();
});

document.getElementById("new-query")?.addEventListener("click", () => localStorage.removeItem(DRAFT));

function begin() {
  if (document.getElementById("saved-run")) return saveDraft(address.get("run"));
  if (form.hasAttribute("data-of-run")) return;
  let draft = readDraft();
  if (draft && draft.path !== location.pathname) {
    // A sign-in link opens the first arena, whichever one the draft was typed in.
    if (draft.awaitsSignIn && isSignedIn && address.size === 0) return location.replace(draft.path);
    draft = null;
  }
  if (draft?.run) {
    localStorage.removeItem(DRAFT);
    if (address.size === 0) return location.replace(`?run=${encodeURIComponent(draft.run)}`);
  }
  const saved = new URLSearchParams(draft?.run ? [] : draft?.fields);
  isEdited = Boolean(draft?.awaitsSignIn && !draft.run);
  isRestoring = saved.size > 0 && ["task", "input", "mode", "recipe"].every((name) => [null, saved.get(name)].includes(address.get(name)));
  send(isRestoring ? "restore" : "", isRestoring ? [...saved] : []);
}

form.addEventListener("htmx:after:init", () => setTimeout(begin), { once: true });
