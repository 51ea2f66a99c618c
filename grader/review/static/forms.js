"use strict";
// Server-rendered pages. After a command, <main> is fetched again, and edited forms are preserved.
const pagePath = location.pathname.split("/").slice(2).join("/"); // without the token

// Send the command of the nearest [data-command] ancestor of `source`, extended with `fields`.
function sendElementCommand(source, fields) {
  const { command, about } = source.closest("[data-command]").dataset;
  sendCommand({ ...JSON.parse(command), ...fields }, about);
}

const getDraftKey = (form) => `draft ${pagePath} ${form.id}`;
const expandAncestorDetails = (element) => element?.closest("details")?.setAttribute("open", "");

// A draft survives a reload. It includes the command, whose targets have the versions that were edited.
for (const form of document.querySelectorAll("form[id]")) {
  const draft = JSON.parse(sessionStorage.getItem(getDraftKey(form)));
  if (!draft) continue;
  for (const [name, value] of draft.fields) if (form.elements[name]) form.elements[name].value = value;
  form.dataset.command = draft.command;
  form.classList.add("edited");
  expandAncestorDetails(form);
}
document.addEventListener("input", ({ target: { form } }) => {
  if (!form) return;
  form.classList.add("edited");
  // A version excludes the changes of the tab that was given it, and a reload assigns a new tab id.
  const command = JSON.stringify({ draft_tab: tab, ...JSON.parse(form.dataset.command) });
  sessionStorage.setItem(getDraftKey(form), JSON.stringify({ fields: [...new FormData(form)], command }));
});
document.addEventListener("submit", (event) => {
  event.preventDefault();
  event.target.classList.add("sent");
  sendElementCommand(event.target, Object.fromEntries(new FormData(event.target)));
});
document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-verb]");
  if (button) sendElementCommand(button, { verb: button.dataset.verb, key: button.dataset.conflictId });
});

pageHooks.onAccepted = (command) => {
  for (const form of document.querySelectorAll("form.sent")) {
    if (JSON.stringify(JSON.parse(form.dataset.command).targets) !== JSON.stringify(command.targets)) continue;
    form.classList.remove("edited", "sent");
    sessionStorage.removeItem(getDraftKey(form));
  }
};
pageHooks.refresh = async () => {
  const newDocument = new DOMParser().parseFromString(await fetchText(pagePath), "text/html");
  const focusedElement = document.activeElement;
  for (const { id } of document.querySelectorAll("details[open][id]")) newDocument.getElementById(id)?.setAttribute("open", "");
  for (const form of document.querySelectorAll("form.edited")) {
    const newForm = newDocument.getElementById(form.id);
    // A rejected form gets the current versions, since the error told the reviewer about the change.
    if (newForm && form.classList.contains("sent")) form.dataset.command = newForm.dataset.command;
    form.classList.remove("sent");
    newForm?.replaceWith(form);
  }
  document.querySelector("main").replaceWith(newDocument.querySelector("main"));
  focusedElement.focus({ preventScroll: true });
};
expandAncestorDetails($(location.hash.slice(1)));
