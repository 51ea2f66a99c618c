"use strict";
// The page for grading one written item. It renders answers and sends commands; the server has the rules.
const AUTOSAVE_DELAY_MS = 700;
const PREFETCH_COUNT = 3;
const { item, rubricDigest } = $("grading").dataset;
const rows = new Map([...$("list").children].map((row) => [Number(row.dataset.number), row]));
const checkboxes = [...document.querySelectorAll(".criterion input")];
const answerCache = new Map(); // promises of answers, by submission number
const pendingTargets = new Map(); // the targets of this tab's unsaved commands, by serial
let itemState = JSON.parse($("grading").dataset.state);
const commentSlots = []; // by shortcut index; a slot is never removed, so each comment keeps its key
const keptComments = new Map(); // the text and keys that this tab gave, by `getAnswerIdentity`
let showsHiddenComments = false;
let currentNumber = null; // of the selected submission
let answer = null; // of the selected submission; null until it is displayed
let rejectedSerial = null; // of the last command that the server rejected
let commentEdit = null; // the first and last serial of the comment that is being typed
let isCommentEdited = false; // since its field got the focus
let commentTimer = null; // set while the comment has unsent input
let undoneNumber = null; // the submission to select after an undo or redo

const isGraded = (number) => (itemState.answers[number]?.[0] ?? "graded") === "graded";
const getAnswerIdentity = () => answer && `${currentNumber} ${answer.answer_digest}`;
const isBeingSaved = (number) => [...pendingTargets.values()].flat().some(([targetNumber]) => targetNumber === number);
const listVisibleNumbers = () => [...rows.keys()].filter((number) => number === currentNumber || !rows.get(number).hidden);
const createImages = ({ figures, pages, page }) => [...figures, ...pages.slice(page, page + 1)]
  .map((url) => createElement("img", { src: applyCurrentToken(url), alt: "A picture of the answer" }));

async function fetchAnswer(number) {
  const fetched = JSON.parse(await fetchText(`mark/${item}/${number}`));
  fetched.page = Math.max(0, Math.min(fetched.page, fetched.pages.length - 1));
  return fetched;
}

// Return a cached promise of the answer of submission `number`, which resolves once its images are decoded.
function loadAnswer(number) {
  if (!answerCache.has(number)) {
    answerCache.set(number, fetchAnswer(number).then(async (fetched) => {
      await Promise.allSettled(createImages(fetched).map((image) => image.decode()));
      return fetched;
    }));
  }
  return answerCache.get(number);
}

// Return the visible submissions that are ungraded or flagged, starting after the current one and wrapping around.
function listRemainingNumbers() {
  const numbers = listVisibleNumbers();
  const index = numbers.indexOf(currentNumber);
  return [...numbers.slice(index + 1), ...numbers.slice(0, Math.max(0, index))].filter((number) => !isGraded(number));
}

function getAdjacentNumber(offset) {
  const numbers = listVisibleNumbers();
  return numbers[numbers.indexOf(currentNumber) + offset];
}

function prefetchAnswers() {
  for (const number of [...listRemainingNumbers().slice(0, PREFETCH_COUNT), getAdjacentNumber(1)]) {
    if (number && !isBeingSaved(number)) loadAnswer(number).catch(() => answerCache.delete(number));
  }
}

function sendAnswerCommand(verb, fields) {
  if (!answer) return;
  const targets = $("grade-identical").checked ? answer.targets : answer.targets.slice(0, 1);
  // A new score removes the comments that were given on earlier work, and keeps these.
  const kept = keptComments.get(getAnswerIdentity()) ?? {};
  if (verb === "comment") kept.text = fields.comment.trim();
  if (verb === "reuse") kept[fields.key] = fields.key;
  keptComments.set(getAnswerIdentity(), kept);
  sendCommand({ verb, targets, kept: Object.values(kept), ...fields }, `${item} of ${answer.label}`);
  // All identical answers wait for this command, since it can change which are graded together.
  pendingTargets.set(serial, answer.targets);
  for (const [number] of answer.targets) answerCache.delete(number);
  const completesGrade = (verb === "tick" || verb === "score") && !answer.conflict_id;
  if (completesGrade) for (const [number] of targets) itemState.answers[number] = ["graded", "…"];
  renderList();
}

function flushComment() {
  if (commentTimer === null) return;
  clearTimeout(commentTimer);
  commentTimer = null;
  // The autosaves of one comment are one action, so one undo reverses them all.
  const firstSerial = commentEdit?.lastSerial === serial ? commentEdit.firstSerial : 0;
  sendAnswerCommand("comment", { comment: $("comment").value, first_serial: firstSerial });
  commentEdit = { firstSerial: firstSerial || serial, lastSerial: serial };
}

function selectCriteria(indices) {
  answer.selected_criteria = indices;
  checkboxes.forEach((checkbox, index) => { checkbox.checked = indices.includes(index); });
  sendAnswerCommand("tick", { ticks: indices });
}

function toggleReusedComment(comment) {
  const isAttached = answer.reused.includes(comment.key);
  answer.reused = isAttached ? answer.reused.filter((key) => key !== comment.key) : [...answer.reused, comment.key];
  sendAnswerCommand(isAttached ? "unuse" : "reuse", { key: comment.key });
  renderComments();
}

function openCommentEditor({ key = "", version = "", text = "", deduction = "", use_count: useCount = 0, conflicts = "", is_hidden: isHidden = false }) {
  const form = $("editor").firstChild;
  form.comment.value = text;
  form.score.value = deduction;
  $("comment-usage").textContent = useCount ? `A change reaches everyone who has it: ${useCount} so far.` : "A deduction comes off the grade, or off full credit if there is none.";
  if (isHidden) $("comment-usage").append(" Saving offers it again.");
  $("hide-comment").hidden = !key || isHidden;
  Object.assign($("comment-conflicts"), { textContent: `${conflicts} Save the form that should stand.`, hidden: !conflicts });
  form.onsubmit = ({ submitter }) => {
    if (submitter.value === "hide") sendCommand({ verb: "hide", item, key }, "a reused comment");
    else if (submitter.value) sendCommand({ verb: "revise", item, key, version, ...Object.fromEntries(new FormData(form)) }, "a reused comment");
  };
  $("editor").showModal();
}

function updateCommentSlots() {
  const latestByKey = new Map(itemState.comments.map((comment) => [comment.key, comment]));
  for (const [index, comment] of commentSlots.entries()) commentSlots[index] = latestByKey.get(comment.key) ?? { ...comment, isRemoved: true };
  const assignedKeys = new Set(commentSlots.map(({ key }) => key));
  for (const comment of itemState.comments.filter(({ key }) => !assignedKeys.has(key))) {
    // Editing a typed comment changes its key, so it is matched by the answer that it is on.
    const index = commentSlots.findIndex((slot) => slot.isRemoved && slot.typed_on.some((number) => comment.typed_on.includes(number)));
    commentSlots[index < 0 ? commentSlots.length : index] = comment;
  }
}

const isOffered = (comment) => comment && !comment.isRemoved
  && (!comment.is_hidden || showsHiddenComments || comment.conflicts || answer?.reused.includes(comment.key));

function renderComments() {
  updateCommentSlots();
  const toggledKeys = getEntryCommand()?.comments?.map(({ key }) => key) ?? [];
  $("comments").replaceChildren(...commentSlots.flatMap((comment, index) => (isOffered(comment) ? createElement("div",
    { className: comment.conflicts ? "conflicted" : comment.is_hidden ? "hidden-comment" : "" },
    createElement("button", { onclick: () => toggleReusedComment(comment), ariaPressed: String(Boolean(answer?.reused.includes(comment.key)) !== toggledKeys.includes(comment.key)) },
      index < 9 ? createElement("kbd", {}, `⇧${index + 1}`) : "", ` ${comment.label}`),
    createElement("button", { onclick: () => openCommentEditor(comment) }, comment.conflicts ? "Settle" : "Edit")) : [])));
  const hiddenCount = itemState.comments.filter((comment) => comment.is_hidden).length;
  Object.assign($("show-hidden"), { hidden: !hiddenCount, textContent: `${hiddenCount} hidden`, ariaPressed: String(showsHiddenComments) });
}

function renderList() {
  const visibleStates = $("filter").value.split(" ");
  const query = $("search").value.trim().replace(/\s+/g, " ").toLowerCase();
  for (const [number, row] of rows) {
    const [state, score] = itemState.answers[number] ?? ["graded", ""];
    const isHidden = Boolean((visibleStates[0] && !visibleStates.includes(state)) || (query && !`${row.textContent} ${row.dataset.text}`.toLowerCase().includes(query)));
    const className = number === currentNumber ? `${state} current` : state;
    // Only changed properties are written, since the list may have a thousand rows.
    if (row.hidden !== isHidden) row.hidden = isHidden;
    if (row.className !== className) row.className = className;
    if (row.children[1].textContent !== score) row.children[1].textContent = score;
  }
  const numbers = Object.keys(itemState.answers);
  const gradedCount = numbers.filter(isGraded).length;
  Object.assign($("meter"), { max: numbers.length || 1, value: gradedCount });
  $("progress").textContent = `${gradedCount} of ${numbers.length} graded`;
}

function renderGrade() {
  if (document.activeElement !== $("score")) $("score").value = answer.score;
  // A new score can change the comment, so it is updated until the reviewer has typed in it.
  if (document.activeElement !== $("comment") || !isCommentEdited) $("comment").value = answer.comment;
  $("deduction-note").textContent = answer.deduction_note;
  $("group-comment").textContent = answer.group_comment;
  $("author").textContent = answer.author;
  $("flag").innerHTML = answer.notices; // the server escapes or sanitizes all HTML that it sends
  $("history").innerHTML = answer.history;
  const identicalCount = answer.targets.length - 1;
  $("identical").hidden = !identicalCount;
  $("identical-label").textContent = `Give the same to ${identicalCount} other ${identicalCount === 1 ? "answer that is" : "answers that are"} identical`;
  renderEntry();
}

function renderImages() {
  const images = createImages(answer);
  $("viewer").hidden = !images.length;
  $("pagination").hidden = answer.pages.length < 2;
  $("page-number").textContent = `Page ${answer.page + 1} of ${answer.pages.length}`;
  $("pictures").replaceChildren(...images.map((image) => createElement("div", { className: "frame" }, image)));
}

function changePage(offset) {
  if (!answer.pages[answer.page + offset]) return;
  answer.page += offset;
  answerCache.delete(currentNumber);
  renderImages();
  fetchText(`mark/${item}/${currentNumber}/page/${answer.page}`, { method: "POST" });
}

// Reload the page and return true if `fetched` has another rubric, since criteria are sent by index.
function reloadIfRubricChanged(fetched) {
  if (!fetched || fetched.rubric_digest === rubricDigest) return false;
  answer = null;
  $("controls").disabled = true;
  waitUntilSaved().then(() => location.reload());
  return true;
}

async function selectAnswer(number) {
  if (!rows.has(number)) return;
  document.activeElement.blur(); // sends the input of the focused field
  flushComment();
  currentNumber = number;
  answer = null;
  $("controls").disabled = true;
  $("grading").ariaBusy = "true";
  $("student").textContent = rows.get(number).firstChild.textContent;
  $("position").textContent = "loading…";
  renderList();
  if (isBeingSaved(number)) await waitUntilSaved();
  const fetched = await loadAnswer(number).catch((error) => { answerCache.delete(number); showMessage(error.message); });
  if (!fetched || number !== currentNumber || reloadIfRubricChanged(fetched)) return;
  answer = fetched;
  history.replaceState(null, "", `#${number}`);
  $("student").setAttribute("href", applyCurrentToken(answer.student_url));
  $("position").textContent = `${[...rows.keys()].indexOf(number) + 1} of ${rows.size}`;
  $("answer").innerHTML = answer.html;
  $("source").textContent = answer.text;
  $("attached-sources").replaceChildren(...answer.sources.map((text) => createElement("pre", { className: "code" }, text)));
  $("downloads").replaceChildren(...answer.downloads.map((href) => createElement("a", { href }, "Download an attachment that cannot be shown ")));
  $("grade-identical").checked = true;
  $("viewer").view = {};
  renderImages();
  renderGrade();
  $("controls").disabled = false;
  $("grading").ariaBusy = "false";
  $("list").scrollTop = rows.get(number).offsetTop - $("list").clientHeight / 2;
  scrollTo(0, 0);
  prefetchAnswers();
}

const selectAdjacentAnswer = (offset) => selectAnswer(getAdjacentNumber(offset));

function selectNextRemaining() {
  document.activeElement.blur();
  const [nextNumber] = listRemainingNumbers();
  if (nextNumber) selectAnswer(nextNumber);
  else if (isGraded(currentNumber)) showMessage("Nothing in this list is left to grade. Press > for the next item.");
}

function removePendingTargets(command) {
  if (command.tab === tab) pendingTargets.delete(command.serial);
}

pageHooks.beforeUndo = flushComment;
pageHooks.onAccepted = (command, { changed }) => {
  removePendingTargets(command);
  const changedNumbers = changed.filter(([, itemId]) => itemId === item).map(([number]) => number);
  for (const number of changedNumbers) answerCache.delete(number);
  if (!command.targets) answerCache.clear();
  if ((command.verb === "undo" || command.verb === "redo") && !changedNumbers.includes(currentNumber)) undoneNumber = changedNumbers[0];
};
pageHooks.onRejected = (command) => {
  removePendingTargets(command);
  answerCache.clear();
  if (command.tab === tab) rejectedSerial = command.serial;
};
pageHooks.refresh = async () => {
  const displayed = answer;
  const serialBefore = serial;
  const [stateJson, fetched] = await Promise.all([fetchText(`mark/${item}/state`), displayed && fetchAnswer(currentNumber)]);
  if (serial !== serialBefore) return; // the newer command triggers another refresh
  if (!isTextField(document.activeElement) && reloadIfRubricChanged(fetched)) return;
  itemState = JSON.parse(stateJson);
  renderList();
  const isStillDisplayed = displayed && displayed === answer;
  if (undoneNumber) selectAnswer(undoneNumber);
  else if (isStillDisplayed && fetched.answer_digest !== displayed.answer_digest) {
    answerCache.delete(currentNumber);
    selectAnswer(currentNumber);
  } else if (isStillDisplayed) {
    // A reviewer who is typing has not seen another reviewer's change, so the old versions are kept.
    const keepsVersions = isTextField(document.activeElement) || keyEntry.keys.length > 0 || fetched.rubric_digest !== rubricDigest;
    answer = { ...fetched, page: displayed.page, ...(keepsVersions && { targets: displayed.targets }) };
    renderGrade();
  } else renderComments();
  undoneNumber = null;
  prefetchAnswers();
};

const createToggle = (id, property) => () => { $(id)[property] = !$(id)[property]; };
// Shortcuts that act at once, unless an entry is being typed. None of them changes a grade.
const NAVIGATION_KEYS = {
  Enter: selectNextRemaining,
  ArrowRight: () => selectAdjacentAnswer(1),
  ArrowLeft: () => selectAdjacentAnswer(-1),
  ">": () => { flushComment(); waitUntilSaved().then(() => navigateWhenSaved(itemState.next_url)); },
  "/": () => $("search").focus(),
  "?": createToggle("legend", "open"),
};
// Likewise, but they require a displayed answer.
const FIELD_KEYS = {
  c: () => $("comment").focus(),
  m: () => { $("score").focus(); $("score").select(); },
};
// Likewise, but they require a displayed image.
const VIEWER_KEYS = {
  "[": () => changePage(-1),
  "]": () => changePage(1),
};
// Entries of one letter, other than those that select criteria.
const LETTER_COMMANDS = {
  j: { label: "opens the next answer", run: () => selectAdjacentAnswer(1) },
  k: { label: "opens the previous answer", run: () => selectAdjacentAnswer(-1) },
  x: { label: "clears the grade", run: () => sendAnswerCommand("clear") },
  y: { label: "keeps a flagged grade", run: () => answer.is_flagged && sendAnswerCommand("confirm") },
  t: { label: "takes the other reviewer's", run: () => answer.conflict_id && sendAnswerCommand("take", { key: answer.conflict_id }) },
  i: { label: "grades identical answers together, or not", run: createToggle("grade-identical", "checked") },
  h: { label: "shows or hides the history", run: createToggle("history-details", "open") },
  s: { label: "shows or hides the source", run: createToggle("source", "hidden") },
  r: { label: "rotates", run: () => changeView($("viewer"), "r") },
};

// Return the command that the whole entry spells, or null. An entry applies only to the answer
// that was displayed at its first key.
function getEntryCommand() {
  if (!answer || !keyEntry.keys.length || keyEntry.answerIdentity !== getAnswerIdentity()) return null;
  const offeredComments = commentSlots.map((comment) => (isOffered(comment) ? comment : null));
  if (Object.hasOwn(LETTER_COMMANDS, getEntryText())) return LETTER_COMMANDS[getEntryText()];
  // Zoom keys are an entry too, since "-1" would otherwise zoom and then select a criterion.
  const zoomKeys = getEntryText().replaceAll("=", "+");
  if (/^[+-]+$/.test(zoomKeys)) return { label: "zooms", run: () => { for (const key of zoomKeys) changeView($("viewer"), key); } };
  return parseGradingKeys(keyEntry.keys, answer.selected_criteria, checkboxes.length, offeredComments);
}

// Show the entry, and preview its effect on the criteria and the reused comments.
function renderEntry() {
  const command = getEntryCommand();
  const selected = command?.criteria ?? answer?.selected_criteria ?? [];
  checkboxes.forEach((checkbox, index) => { checkbox.checked = selected.includes(index); });
  renderComments();
  let hint = "Not a command, so nothing changes. Tab makes it the comment, and Esc discards it.";
  if (command) hint = command.label ? `Enter ${command.label}.` : "Enter saves and moves on; Tab saves and opens the comment.";
  $("key-entry").hidden = !keyEntry.keys.length;
  $("key-entry").replaceChildren(createElement("kbd", {}, getEntryText()), hint);
}

function discardEntry() {
  keyEntry.keys = [];
  renderEntry();
}

// Clear the entry, and run it if it is a command.
function commitEntry() {
  if (!keyEntry.keys.length) return;
  const command = getEntryCommand();
  keyEntry.keys = [];
  $("key-entry").hidden = true;
  command?.run?.();
  if (command?.criteria) selectCriteria(command.criteria);
  for (const comment of command?.comments ?? []) toggleReusedComment(comment);
}

function appendToComment(text) {
  $("comment").focus();
  if (!text) return;
  $("comment").value = `${$("comment").value} ${text}`.trimStart();
  $("comment").oninput();
}

// Handle a key that is not a character while an entry is being typed. Return whether it is consumed.
function handleEntryControlKey(key) {
  const command = getEntryCommand();
  if (key === "Escape") discardEntry();
  else if (key === "Backspace") {
    keyEntry.keys.pop();
    renderEntry();
  } else if (key === "Enter") {
    if (!command) return true; // the entry stays, so that the next line of prose is no command either
    commitEntry();
    if (!command.label) selectNextRemaining();
  } else if (key === "Tab") {
    const text = command ? "" : getEntryText();
    commitEntry();
    if (answer) appendToComment(text);
  } else {
    if (NAVIGATION_KEYS[key]) commitEntry();
    return false;
  }
  return true;
}

async function selectNextIfSaved() {
  const numberBefore = currentNumber;
  const serialBefore = serial;
  document.activeElement.blur();
  await waitUntilSaved();
  if (currentNumber === numberBefore && (serial === serialBefore || rejectedSerial !== serial)) selectNextRemaining();
}

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  const isAltGraph = event.getModifierState("AltGraph");
  if (((event.ctrlKey || event.metaKey) && !isAltGraph) || $("editor").open || event.isComposing) return;
  if (event.altKey && key.startsWith("Arrow")) return;
  if (isTextField(target)) {
    if (key === "Escape") target.blur();
    if (key !== "Enter" || event.shiftKey) return;
    event.preventDefault();
    if (target === $("search")) selectAnswer(listVisibleNumbers().find((number) => !rows.get(number).hidden));
    else if (target === $("score")) selectNextIfSaved();
    else selectNextRemaining();
    return;
  }
  const isCharacter = [...key].length === 1;
  if (keyEntry.keys.length && !isCharacter && handleEntryControlKey(key)) {
    event.preventDefault();
    return;
  }
  if (!keyEntry.keys.length) {
    if ((key === "Enter" && target.matches("a, button, summary")) || key === " ") return;
    const action = NAVIGATION_KEYS[key] || (answer && (FIELD_KEYS[key] || (!$("viewer").hidden && VIEWER_KEYS[key])));
    if (action) {
      event.preventDefault();
      action();
      return;
    }
    keyEntry.answerIdentity = getAnswerIdentity();
  }
  if (!isCharacter) return;
  event.preventDefault();
  target.blur(); // so that a space does not activate a focused control
  appendEntryKey(event);
  renderEntry();
});
// A click acts on the grade that is previewed. This runs in the capture phase, before its own handler.
document.addEventListener("click", ({ target }) => { if (target.id !== "redo" && !target.closest(".criterion")) commitEntry(); }, true);
document.addEventListener("click", (event) => {
  const control = event.target.closest("button, summary, input[type=checkbox]");
  if (!control || control.closest("dialog")) return;
  if (event.detail) control.blur(); // so that Enter selects the next answer, and does not activate `control`
  const { key, verb, conflictId } = control.dataset;
  if (verb) sendAnswerCommand(verb, { key: conflictId });
  else if (NAVIGATION_KEYS[key]) NAVIGATION_KEYS[key]();
  else if (!answer) return;
  else if (key !== "a" && key !== "0") (VIEWER_KEYS[key] ?? LETTER_COMMANDS[key]?.run)?.();
  else if (event.detail < 2) { // the second click of a double click would grade the next answer
    selectCriteria(key === "a" ? [...checkboxes.keys()] : []);
    selectNextRemaining();
  }
});
for (const checkbox of checkboxes) {
  checkbox.onchange = () => {
    const selected = [...checkboxes.keys()].filter((index) => checkboxes[index].checked);
    commitEntry();
    selectCriteria(selected);
  };
}
for (const details of $("panel").querySelectorAll("#history-details, #legend")) {
  details.ontoggle = () => { if (details.open) details.scrollIntoView({ block: "nearest" }); };
}
$("show-hidden").onclick = () => { showsHiddenComments = !showsHiddenComments; renderComments(); };
$("comment").oninput = () => {
  isCommentEdited = true;
  clearTimeout(commentTimer);
  commentTimer = setTimeout(flushComment, AUTOSAVE_DELAY_MS);
  $("save-status").textContent = "Saving…";
};
$("comment").onblur = () => {
  flushComment();
  // The field stays the active element when only the window loses focus.
  if (document.activeElement === $("comment")) return;
  commentEdit = null;
  isCommentEdited = false;
};
$("score").oninput = () => { $("save-status").textContent = "Enter or Esc saves the grade"; };
$("score").onblur = renderSaveStatus;
$("score").onchange = () => sendAnswerCommand("score", { score: $("score").value });
$("add").onclick = () => openCommentEditor({});
$("search").oninput = renderList;
$("filter").onchange = () => { $("filter").blur(); renderList(); };
$("list").onclick = (event) => {
  const row = event.target.closest("a");
  if (!row || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  selectAnswer(Number(row.dataset.number));
};
addEventListener("beforeunload", (event) => { if (getEntryCommand()) event.preventDefault(); });
addEventListener("hashchange", ({ newURL }) => selectAnswer(Number(new URL(newURL).hash.slice(1))));
addEventListener("pagehide", () => { document.activeElement.blur(); flushComment(); });

renderList();
const requestedNumber = Number(location.hash.slice(1));
if (rows.size) selectAnswer(rows.has(requestedNumber) ? requestedNumber : listRemainingNumbers()[0] ?? listVisibleNumbers()[0]);
else $("answer").textContent = "Nobody has answered this item.";
