"use strict";
// Sends every page's commands. A command stays in localStorage until the server has responded.
// A stored entry is { command, about, why }: `about` names what it changes, and `why` is the error
// with which it was rejected. Entries outlive an upgrade, so these names must not change.
const RETRY_INTERVAL_MS = 500;
const MESSAGE_DURATION_MS = 8000;
const $ = (id) => document.getElementById(id);
const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
const { tab, secret, outbox } = document.body.dataset;
const pageHooks = { beforeUndo() {}, onAccepted() {}, onRejected() {}, async refresh() {} }; // set by the page's script
let token = location.pathname.split("/")[1];
let serial = 0; // of the last command from this tab
let pendingCount = 0;
let sendQueue = Promise.resolve();
let messageTimer;

function createElement(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function showMessage(text) {
  Object.assign($("status-message"), { textContent: text, hidden: !text });
  clearTimeout(messageTimer);
  messageTimer = setTimeout(() => { $("status-message").hidden = true; }, MESSAGE_DURATION_MS);
}

// Derive the token of a restarted server from its `runId`, as `ServerAddress.token` in address.py does.
async function renewToken(runId) {
  const encoder = new TextEncoder();
  const key = await crypto.subtle.importKey("raw", encoder.encode(secret), { name: "HMAC", hash: "SHA-256" }, false, ["sign"]);
  const signature = new Uint8Array(await crypto.subtle.sign("HMAC", key, encoder.encode(`${location.port}:${runId}`)));
  const newToken = Array.from(signature.slice(0, 24), (byte) => byte.toString(16).padStart(2, "0")).join("");
  if (!(await fetch(`/${newToken}/report.css`)).ok) return;
  history.replaceState(null, "", location.href.replace(token, newToken));
  token = newToken;
}

const applyCurrentToken = (url) => url.replace(/^\/[^/]+/, `/${token}`);

// Return the response body for `path`. Retry while the server is unreachable or the token is stale,
// and throw on any other error status.
async function fetchText(path, options) {
  for (;;) {
    let errorMessage;
    try {
      const response = await fetch(`/${token}/${path}?tab=${tab}`, options);
      const text = await response.text();
      if (response.ok) return text;
      if (response.status === 403) await renewToken(response.headers.get("X-Review-Run"));
      else errorMessage = response.headers.get("Content-Type").includes("plain") ? text : `The server failed (${response.status}).`;
    } catch { /* the server is unreachable */ }
    if (errorMessage) throw new Error(errorMessage);
    Object.assign($("save-status"), { className: "failed", textContent: `${pendingCount ? "Not saved yet: waiting" : "Waiting"} for grade review` });
    await sleep(RETRY_INTERVAL_MS);
    renderSaveStatus();
  }
}

// Resolve once the server responds. This renews the token if the server has restarted.
const pingServer = () => fetchText("report.css");

function renderSaveStatus() {
  const hasFailed = $("save-errors").children.length > 0;
  $("save-status").className = hasFailed ? "failed" : "";
  if (pendingCount) $("save-status").textContent = "Saving…";
  else if (hasFailed) $("save-status").textContent = "Not saved";
  else $("save-status").textContent = serial ? "Saved" : "";
}

// Dismiss each error notice for the same subject and verb as an entry, if it satisfies `predicate`.
function dismissSaveErrors({ command, about }, predicate = () => true) {
  for (const notice of [...$("save-errors").children]) {
    if (notice.dataset.about === `${about} ${command.verb}` && predicate(notice)) notice.lastChild.click();
  }
}

function showSaveError(storageKey, entry, errorMessage) {
  const { command, about } = entry;
  const criteria = command.ticks && `ticks: ${command.ticks.map((index) => index + 1).join(" ") || "none"}`;
  const input = [criteria, command.score, command.comment && `“${command.comment}”`].filter(Boolean).join(", ");
  const dismissNotice = () => { localStorage.removeItem(storageKey); notice.remove(); renderSaveStatus(); };
  const notice = createElement("p", { className: "flag", comment: command.comment },
    `Your change to ${about}${input && ` (${input})`} was not saved. ${errorMessage} `,
    createElement("button", { onclick: dismissNotice }, "Dismiss"));
  notice.dataset.about = `${about} ${command.verb}`;
  // A comment is sent repeatedly while it is typed, so its error replaces those for its prefixes.
  dismissSaveErrors(entry, ({ comment }) => comment && command.comment?.startsWith(comment));
  $("save-errors").append(notice);
}

function enqueueEntry(storageKey, entry) {
  pendingCount += 1;
  renderSaveStatus();
  sendQueue = sendQueue.then(async () => {
    let reply = null;
    try {
      reply = JSON.parse(await fetchText("do", { method: "POST", body: JSON.stringify(entry.command) }));
      localStorage.removeItem(storageKey);
      if (entry.command.verb !== "comment") dismissSaveErrors(entry);
      if (reply.message) showMessage(reply.message);
    } catch (error) {
      localStorage.setItem(storageKey, JSON.stringify({ ...entry, why: error.message }));
      showSaveError(storageKey, entry, error.message);
    }
    if (reply) pageHooks.onAccepted(entry.command, reply);
    else pageHooks.onRejected(entry.command);
    if (pendingCount === 1) await pageHooks.refresh().catch((error) => showMessage(error.message));
    pendingCount -= 1;
    renderSaveStatus();
  });
}

function sendCommand(command, about) {
  serial += 1;
  const storageKey = `${outbox} ${tab} ${String(serial).padStart(6, "0")}`;
  const entry = { command: { ...command, tab, serial }, about };
  localStorage.setItem(storageKey, JSON.stringify(entry));
  enqueueEntry(storageKey, entry);
}

async function waitUntilSaved() {
  while (pendingCount) await sendQueue;
}

async function navigateWhenSaved(url) {
  await waitUntilSaved();
  await pingServer();
  location.assign(applyCurrentToken(url));
}

// Each tab holds a lock on its id until it closes. The next tab to acquire it takes over its entries.
const listStorageKeys = (tabId = "") => Object.keys(localStorage).filter((key) => key.startsWith(`${outbox} ${tabId}`)).sort();
navigator.locks.request(tab, () => new Promise(() => {}));
addEventListener("DOMContentLoaded", () => {
  for (const tabId of new Set(listStorageKeys().map((key) => key.split(" ")[1]))) {
    navigator.locks.request(tabId, () => {
      for (const storageKey of listStorageKeys(tabId)) {
        const entry = JSON.parse(localStorage.getItem(storageKey));
        if (entry.why) showSaveError(storageKey, entry, entry.why);
        else enqueueEntry(storageKey, entry);
      }
      return waitUntilSaved();
    });
  }
});

for (const verb of ["undo", "redo"]) $(verb).onclick = () => { pageHooks.beforeUndo(); sendCommand({ verb }, `the last action (${verb})`); };
$("names").onclick = async () => {
  await waitUntilSaved();
  await fetchText("names", { method: "POST" });
  location.reload();
};
const isTextField = (target) => target.matches("textarea, select, input:not([type=checkbox])");
document.addEventListener("keydown", (event) => {
  const letter = event.key.toLowerCase();
  if (!(event.ctrlKey || event.metaKey) || !["z", "y"].includes(letter) || isTextField(event.target)) return;
  event.preventDefault();
  if (!event.repeat) $(event.shiftKey || letter === "y" ? "redo" : "undo").click();
});
document.addEventListener("click", (event) => {
  const url = event.target.closest("a[href^='/']")?.getAttribute("href");
  if (!url || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  navigateWhenSaved(url);
});
addEventListener("focus", pingServer); // so that a reload works after a restart
addEventListener("beforeunload", (event) => { if (pendingCount) event.preventDefault(); });
new ResizeObserver(([{ contentRect }]) => document.documentElement.style.setProperty("--header-height", `${contentRect.height}px`))
  .observe(document.querySelector("header"));
