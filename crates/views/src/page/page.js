// Keeps the page in step with the server, and sends it the operator's taps.

const POLL_MS = 700;
// The buttons rest this long after the trial changes, so that a double tap cannot reach the next one.
const REST_MS = 600;
// A frozen server or a silent network gives no error of its own: it is mentioned after this long, and then given up.
const SLOW_MS = 2500;
const REQUEST_TIMEOUT_MS = 30_000;
// A key is a shortcut only if no other is pressed this soon before or after it.
const LONE_KEY_MS = 900;
// The taps after which this tab expects another trial.
const MOVES_ON = ["tell", "undo", "next", "another", "verify", "abandon", "drop_history"];

const element = (selector) => document.querySelector(selector);
const [entry, undo, amend, offline, elsewhere] = ["#entry", "#undo", "#amend", "#offline", "#elsewhere"].map(element);
const field = (within, name) => within.querySelector(`[name=${name}]`);
const numbers = (within) => [...within.querySelectorAll("[data-measurement]")];
const pause = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));
const query = new URLSearchParams(location.search);
const drawn = new Map();
const NO_ANSWER = "No answer from Retrim. Recorded trials are safe, and this page keeps trying. " +
  `If it has ended, start it again with: ${offline.dataset.restart}`;
const STORAGE_KEY = `retrim-${element(".desk").dataset.study}`;

// Reads this study's item in a storage area, after writing `value` if given. A browser may deny access to both areas.
function accessStorage(area, value) {
  try {
    if (value !== undefined) window[area].setItem(STORAGE_KEY, JSON.stringify(value));
    return JSON.parse(window[area].getItem(STORAGE_KEY));
  } catch {
    return null;
  }
}

// What was typed for each trial, by its key. It survives a reload, and never moves to another trial.
const { drafts = {}, orphan: storedOrphan = null, ...beforeReload } = accessStorage("sessionStorage") ?? {};
let view = { version: "", trial: null, number: null, ...(drafts[beforeReload.trial] && beforeReload) };
let [online, busy, expected, resting] = [false, false, false, null];
let [requested, applied] = [0, 0];
let amended = null;
let isSavingOrphan = false;
// The draft of a trial that was recorded elsewhere. It is kept until the operator saves or discards it.
let orphan = storedOrphan;

function say(box, text) {
  box.textContent = text;
  box.hidden = !text;
}

function readFields(within) {
  const measurements = Object.fromEntries(numbers(within).map((input) => [input.dataset.measurement, input.value]));
  const [situation, failed_in] = ["situation", "failed_in"].map((name) => field(within, name)?.value || null);
  return { measurements, note: field(within, "note").value, situation, failed_in };
}

const getTrace = (within) => field(within, "trace")?.files[0];

function writeFields(within, { measurements = {}, note, situation, failed_in, trace }) {
  for (const input of numbers(within)) input.value = measurements[input.dataset.measurement] ?? "";
  for (const [name, value] of Object.entries({ note, situation, failed_in })) {
    if (field(within, name)) field(within, name).value = value ?? "";
  }
  const transfer = new DataTransfer();
  // A file does not survive a reload.
  if (trace instanceof File) transfer.items.add(trace);
  if (field(within, "trace")) field(within, "trace").files = transfer.files;
}

function storeDrafts() {
  accessStorage("sessionStorage", { drafts, orphan, trial: view.trial, number: view.number });
}

// `traceName` is serializable, unlike the File in `trace`, so it identifies a trace that a reload has cleared.
function saveDraft() {
  if (view.trial === null) return;
  const trace = getTrace(entry);
  drafts[view.trial] = { ...readFields(entry), trace, traceName: trace?.name ?? drafts[view.trial]?.traceName };
  storeDrafts();
}

// The error message if the current trial's draft has lost its trace file, or else "".
function describeMissingTrace() {
  const { trace, traceName } = drafts[view.trial] ?? {};
  const isMissing = traceName && !(trace instanceof File) && field(entry, "trace");
  return isMissing ? `The trace ${traceName} is no longer selected. Choose it again, or tap ✕ to record without it.` : "";
}

function takeDraft(trial) {
  const draft = drafts[trial];
  delete drafts[trial];
  storeDrafts();
  return draft;
}

// The stored result of the trial with this key, if the list shows it. A key is an id and a count of corrections.
function findResult(trial) {
  const results = [...document.querySelectorAll("[data-amend]")].map((button) => JSON.parse(button.dataset.amend));
  return results.find((result) => result.trial.split(".")[0] === trial.split(".")[0]);
}

function reportOrphan({ trial, number }) {
  const { measurements = {}, ...draft } = takeDraft(trial) ?? {};
  const typed = Object.entries(measurements).filter(([, text]) => text);
  orphan = { ...draft, trial, number, measurements: Object.fromEntries(typed), hasResult: Boolean(findResult(trial)) };
  storeDrafts();
  showOrphan();
}

function showOrphan() {
  const { number, measurements, failed_in, note, traceName } = orphan;
  const typed = Object.entries(measurements).map((pair) => pair.join(" = "));
  const summary = [...typed, failed_in && `failed in ${failed_in}`, note, traceName].filter(Boolean).join(", ");
  elsewhere.querySelector("p").textContent = `Trial ${number} was recorded or changed elsewhere, and the page has ` +
    `moved on.${summary && ` What you entered for it is not saved: ${summary}`}`;
  elsewhere.querySelector("[data-transfer]").hidden = !summary || !orphan.hasResult;
  elsewhere.hidden = false;
}

function enable() {
  const locked = busy || resting !== null || !online || !elsewhere.hidden;
  entry.hidden = view.trial === null && elsewhere.hidden;
  // Keystrokes for a trial that was recorded elsewhere must not reach the next trial's fields.
  entry.disabled = !elsewhere.hidden;
  undo.disabled = locked;
  for (const button of entry.querySelectorAll("[data-outcome]")) button.disabled = locked;
}

function rest() {
  clearTimeout(resting);
  resting = setTimeout(() => {
    resting = null;
    enable();
  }, REST_MS);
}

// This tab stays with its robot and its trial across a reload.
function setQuery(name, value) {
  if (value) query.set(name, value);
  else query.delete(name);
  history.replaceState(null, "", `?${query}`);
}

// The browser remembers its robot, for when the link is opened again.
function setRobot(robot) {
  setQuery("robot", robot);
  accessStorage("localStorage", robot);
}

function draw(next) {
  for (const [id, html] of next.parts.filter(([id, html]) => drawn.get(id) !== html)) {
    const part = document.getElementById(id);
    const openSummary = part.querySelector("details[open] > summary")?.textContent;
    const fields = field(part, "note") && { ...readFields(part), trace: getTrace(part) };
    part.innerHTML = html;
    // Matched by summary, so that a confirmation which replaces an open form starts closed.
    for (const summary of part.querySelectorAll("summary")) summary.parentElement.open = summary.textContent === openSummary;
    if (fields) writeFields(part, fields);
    drawn.set(id, html);
  }
  const hasChanged = next.trial !== view.trial;
  if (hasChanged && view.trial !== null && !expected && elsewhere.hidden) reportOrphan(view);
  if (hasChanged || !view.version) writeFields(entry, drafts[next.trial] ?? next.withdrawn ?? {});
  if (hasChanged && view.version) {
    rest();
    scrollTo(0, 0);
  }
  if (next.robot && !query.has("robot")) setRobot(next.robot);
  view = next;
  setQuery("trial", view.number);
  if (hasChanged && view.withdrawn) saveDraft();
}

async function request(path, options = {}) {
  const slow = setTimeout(() => say(offline, "Retrim is slow to answer. Please wait…"), SLOW_MS);
  try {
    return await fetch(`${path}${query}`, { signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS), ...options });
  } finally {
    clearTimeout(slow);
  }
}

async function refresh() {
  const number = ++requested;
  let trouble = "";
  try {
    const response = await request(`view?since=${view.version}&`);
    const next = response.status === 200 ? await response.json() : null;
    if (!response.ok) trouble = await response.text();
    if (number < applied) return;
    if (next) draw(next);
  } catch {
    trouble = NO_ANSWER;
  }
  applied = number;
  online = !trouble;
  say(offline, trouble);
  enable();
}

// The server records a result once however often it comes, so one whose reply is lost is sent until one arrives.
async function send(action, trace) {
  const post = (path, type, body, more) => request(path, { method: "POST", headers: { "Content-Type": type }, body, ...more });
  for (;;) {
    try {
      const isVoid = action.outcome === "void";
      const uploading = trace && post(`trace?key=${action.trial}&`, "application/octet-stream", trace, { signal: null });
      // A trace that cannot be sent must not block a void trial.
      const upload = await (isVoid ? uploading?.catch(() => null) : uploading);
      if (upload && !upload.ok && !isVoid) return upload;
      return await post("act?", "application/json", JSON.stringify({ ...action, traced: Boolean(upload?.ok) }));
    } catch (error) {
      if (action.action !== "tell" || trace) throw error;
      say(offline, `${NO_ANSWER}\nYour tap will be sent as soon as it answers, so do not tap again.`);
      await pause(POLL_MS);
    }
  }
}

// Resolves to whether the server carried the action out. `done` is called before the page moves on.
async function act(action, { box = element("#problem"), trace, done } = {}) {
  if (busy) return false;
  busy = true;
  // A view that is on its way may show this very action, which must not be taken for someone else's.
  applied = requested + 1;
  enable();
  let problem = "";
  try {
    const response = await send(action, trace);
    if (!response.ok) problem = await response.text();
    if (response.status === 200) setRobot(await response.json());
  } catch {
    problem = "No reply came, so that may or may not have been done. Look at the list of trials before you repeat it.";
  }
  // A message stays until the operator's next tap.
  if (problem || action.action !== "follow") say(box, problem);
  if (problem) box.scrollIntoView({ block: "nearest" });
  if (!problem) done?.();
  expected = !problem && MOVES_ON.includes(action.action);
  await refresh();
  // Whatever the tap led to is at the top.
  if (!problem && action.action !== "follow") scrollTo(0, 0);
  expected &&= !online;
  busy = false;
  enable();
  return !problem;
}

// `additions` are fields that replace or extend those of the stored `result`.
function openAmend(result, additions = {}) {
  const { outcome, measurements, note } = result.fields;
  amended = result.trial;
  amend.querySelector("h2").textContent = `Amend trial ${result.number}`;
  // The study may have lost the name of this trial's outcome since.
  const names = new Set([...[...entry.querySelectorAll("[data-outcome]")].map((button) => button.dataset.outcome), outcome]);
  field(amend, "outcome").replaceChildren(...[...names].map((name) => new Option(name, name, false, name === outcome)));
  writeFields(amend, {
    measurements: { ...measurements, ...additions.measurements },
    note: [note, additions.note].filter(Boolean).join("; "),
    situation: result.situation,
    failed_in: additions.failed_in ?? result.fields.failed_in,
    trace: additions.trace,
  });
  const isTraceMissing = additions.traceName && !(additions.trace instanceof File);
  say(amend.querySelector(".alarm"), isTraceMissing ? `Choose the trace ${additions.traceName} again.` : "");
  isSavingOrphan = additions === orphan;
  amend.showModal();
}

async function switchView() {
  [applied, expected] = [requested + 1, true];
  say(element("#problem"), "");
  await refresh();
  expected = false;
}

// What each kind of button does, by its data attribute.
const taps = {
  outcome(outcome) {
    const { trial } = view;
    if (outcome !== "void" && describeMissingTrace()) return say(element("#problem"), describeMissingTrace());
    const action = { action: "tell", trial, outcome, discards_trace: field(entry, "inherit")?.checked === false };
    act({ ...action, ...readFields(entry) }, { trace: getTrace(entry), done: () => takeDraft(trial) });
  },
  undo(json) {
    const result = JSON.parse(json);
    act({ action: "undo", trial: result.trial }, { done: () => result.amended || setQuery("trial", result.number) });
  },
  act: (action) => act({ action }),
  amend: (json) => openAmend(JSON.parse(json)),
  close: () => amend.close(),
  acknowledge() {
    orphan = null;
    storeDrafts();
    elsewhere.hidden = true;
    say(element("#problem"), "");
    enable();
  },
  async transfer() {
    // Later trials may have pushed it out of the list of recent ones.
    if (!findResult(orphan.trial)) await taps.all();
    const result = findResult(orphan.trial);
    if (result) openAmend(result, orphan);
  },
  remove(_, button) {
    button.parentElement.querySelector("input").value = "";
    if (entry.contains(button)) delete drafts[view.trial]?.traceName;
    say(element("#problem"), "");
    saveDraft();
  },
  sign(_, button) {
    const input = button.parentElement.querySelector("input");
    input.value = input.value.startsWith("-") ? input.value.slice(1) : `-${input.value}`;
    input.focus();
    saveDraft();
  },
  verify() {
    element("#verify details").open = true;
    element("#verify button").focus();
  },
  show(number) {
    setQuery("trial", number);
    switchView();
  },
  async robot(robot) {
    setRobot(robot);
    await switchView();
    scrollTo(0, 0);
  },
  all() {
    query.set("all", "1");
    return refresh();
  },
};

document.addEventListener("click", (event) => {
  const button = event.target.closest("button");
  const [kind, value] = Object.entries(button?.dataset ?? {})[0] ?? [];
  // Else a space or Enter, typed as part of a note, would press it again.
  if (event.detail > 0 && button?.matches("[aria-keyshortcuts]")) button.blur();
  if (event.detail <= 1 || kind === "sign") taps[kind]?.(value, button);
});

document.addEventListener("submit", async (event) => {
  event.preventDefault();
  const form = event.target;
  if (amend.contains(form)) {
    const action = { action: "amend", trial: amended, outcome: field(form, "outcome").value, ...readFields(form) };
    const closeDialog = () => {
      amend.close();
      if (isSavingOrphan) taps.acknowledge();
    };
    await act(action, { box: form.querySelector(".alarm"), trace: getTrace(form), done: closeDialog });
  } else {
    await act({ action: "verify", trials: field(form, "trials").valueAsNumber, against_start: field(form, "against").checked });
  }
});

let lone = null;

// A second key shows that the operator is typing, so both go into the note.
document.addEventListener("keydown", (event) => {
  if (amend.open || orphan || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("input")) {
    if (entry.contains(event.target) && ["Enter", "Escape"].includes(event.key)) event.target.blur();
    return;
  }
  if (event.key.length > 1 || (event.key === " " && !lone)) return;
  const isPressed = (button) => button.ariaKeyShortcuts === event.key.toLowerCase() && button.offsetParent;
  const button = [...document.querySelectorAll("[aria-keyshortcuts]")].find(isPressed);
  if (button && !lone) {
    const { trial } = view;
    const timer = setTimeout(() => {
      lone = null;
      if (view.trial === trial) button.click();
    }, LONE_KEY_MS);
    lone = { key: event.key, timer };
    return;
  }
  clearTimeout(lone?.timer);
  field(entry, "note").value += lone?.key ?? "";
  field(entry, "note").focus();
  lone = null;
});

entry.addEventListener("input", (event) => {
  saveDraft();
  if (event.target.type === "file") say(element("#problem"), describeMissingTrace());
});
document.addEventListener("visibilitychange", () => busy || refresh());
// With tabs at different robots, a reopened link must ask which one it is for.
addEventListener("storage", ({ key }) => {
  const robot = accessStorage("localStorage");
  if (key === STORAGE_KEY && robot && view.robot && robot !== view.robot) accessStorage("localStorage", null);
});

say(element("#problem"), describeMissingTrace());
if (orphan) showOrphan();
setQuery("robot", query.get("robot") ?? accessStorage("localStorage"));

for (let followed = ""; ; await pause(POLL_MS)) {
  if (busy) continue;
  await refresh();
  if (online && !busy) expected = false;
  if (!online) followed = "";
  // Once for each state of the study, so that a refusal is not asked for over and over.
  if (online && !busy && view.follow && followed !== view.version) {
    followed = view.version;
    await act({ action: "follow" });
  }
}
