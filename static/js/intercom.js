// Boots Intercom for a member, and makes sure that nobody else at this browser inherits their conversations.

const LAST = "arena-intercom";
const { script, settings, user } = JSON.parse(document.querySelector("meta[name=intercom]")?.getAttribute("content") ?? "{}");

function forget() {
  const names = document.cookie.split("; ").map((cookie) => cookie.split("=")[0]).filter((name) => name.startsWith("intercom-"));
  // It sets its cookies on a parent domain where it can.
  const domains = location.hostname.split(".").map((_, at, labels) => `; domain=${labels.slice(at).join(".")}`);
  for (const name of names) for (const domain of ["", ...domains]) document.cookie = `${name}=; max-age=0; path=/${domain}`;
  Object.keys(localStorage).filter((key) => key.startsWith("intercom")).forEach((key) => localStorage.removeItem(key));
}

if (localStorage.getItem(LAST) !== (user ?? "")) forget();
localStorage.setItem(LAST, user ?? "");

if (script) {
  /** @type {unknown[][]} The widget plays these when it has loaded. */
  const q = [["boot", settings]];
  Reflect.set(window, "Intercom", Object.assign((/** @type {unknown[]} */ ...call) => q.push(call), { q }));
  document.head.append(Object.assign(document.createElement("script"), { src: script, async: true }));
  document.getElementById("sign-out")?.addEventListener("submit", () => Reflect.get(window, "Intercom")("shutdown"));
}
