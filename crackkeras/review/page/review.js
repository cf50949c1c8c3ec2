// The queue, the tools and the keys. An item is a mark in a photo or, without a number, the whole photo.

import { drawEdits, drawJaws, drawMarks, drawTool, markAt, widthOf } from "./overlay.js";
import { $, SECTIONS, ask, banner, showFacts, showFailed, showQueue } from "./panel.js";
import * as server from "./server.js";
import { Viewer } from "./viewer.js";

const AHEAD = 4;
const HINTS = {
  cut: "Mark both ends of the part to cut off.",
  exclude: "Mark the corners of the region to leave out. Two make a box.",
  add: "Mark points along the missed crack.",
  scale: "Mark two points on the ruler.",
};

let survey, queue, current, tool;
let hasOverlay = true;
let turn = Promise.resolve();
let unsaved = 0;
const ownIds = new Set();
// Each tab undoes its own decisions, even after a reload.
const undoable = JSON.parse(sessionStorage.getItem(location.search) ?? "[]");
const remember = () => sessionStorage.setItem(location.search, JSON.stringify(undoable.slice(-1000)));

const fail = (error) => banner("error", error.message);
const markOf = (item, photo = main.photo) => photo?.marks.find((mark) => mark.number === item.number);
const itemOf = (photo, number) => queue.find((item) => item.photo === photo && item.number === number);

const main = new Viewer($("#photo"), (context, zoom) => {
  $("#zoom").value = `${Number((100 * zoom).toPrecision(zoom < 1 ? 2 : 3))}%`;
  if (hasOverlay) {
    drawEdits(context, zoom, main.photo.decisions);
    drawMarks(context, zoom, main.photo.marks, markOf(current));
    if (markOf(current)) drawJaws(context, zoom, markOf(current));
  }
  if (tool) drawTool(context, zoom, tool);
}, fail);
const closeUp = new Viewer($("#close-up canvas"), (context, zoom) => hasOverlay && markOf(current) && drawJaws(context, zoom, markOf(current)), fail);

const mainView = (photo, mark) => (mark ? main.around(mark.lines.flat(), 1.3, 2) : main.whole(photo));
const closeView = (mark) => ({ x: mark.widest[0], y: mark.widest[1], zoom: Math.min(4, 80 / widthOf(mark)) });

function render() {
  const mark = markOf(current);
  showFacts(current, survey.names[current.photo], main.photo, mark, (id) => undo(id));
  showQueue(queue, current, survey.names, goTo);
  closeUp.show(mark ? main.photo : null, mark && closeView(mark));
  main.draw();
}

async function goTo(item, keepView = false) {
  if (!item) return;
  if (item.photo !== current?.photo) useTool(null);
  current = item;
  const entry = server.photo(item.photo);
  if (!entry.value && main.photo?.at !== item.photo) {
    main.show(null);
    render();
  }
  try {
    const photo = entry.value ?? (await entry.ready);
    if (current !== item) return;
    const isSame = keepView && main.photo?.at === item.photo;
    main.show(photo, isSame ? main.view : mainView(photo, markOf(item, photo)));
    render();
    // What is on screen is fetched first, and then what the next keys will show.
    for (let [next, count] = [item, 0]; next && count <= AHEAD && current === item; next = nextOpen(next), count++) {
      const ahead = await server.photo(next.photo).ready;
      const mark = markOf(next, ahead);
      await Promise.all([main.prepare(ahead, mainView(ahead, mark)), mark && closeUp.prepare(ahead, closeView(mark))]);
    }
  } catch (error) {
    fail(error);
  }
}

function nextOpen(after) {
  const at = queue.indexOf(after);
  return queue.find((item, place) => place > at && !item.verdict) ?? queue.find((item) => item !== after && !item.verdict);
}

// Read a photo again, and bring its items in the queue into line with it.
async function reload(at) {
  server.photo.forget(at);
  const photo = await server.photo(at).ready;
  const gone = new Set();
  const fresh = new Map(photo.marks.map((mark) => [mark.number, mark]));
  for (const item of queue.filter((one) => one.photo === at)) {
    const mark = fresh.get(item.number);
    fresh.delete(item.number);
    if (item.number && !mark) gone.add(item);
    else if (item.isUnsaved) Object.assign(mark ?? {}, { verdict: item.verdict });
    else if (mark) Object.assign(item, { verdict: mark.verdict, length_px: mark.length_px });
    else item.verdict = photo.is_checked ? "accepted" : null;
  }
  const added = Array.from(fresh.values(), ({ number, verdict, length_px, doubt }) => (
    { photo: at, number, verdict, length_px, section: doubt ? "doubtful" : "cracks" }
  ));
  const place = queue.indexOf(current) + 1;
  const shown = gone.has(current) ? (added[0] ?? itemOf(at, null)) : current;
  queue = queue.toSpliced(place, 0, ...added).filter((item) => !gone.has(item));
  if (shown.photo === at) goTo(shown, true);
  else render();
}

// Changes go to the server one at a time, in the order in which they were made.
function save(work) {
  unsaved += 1;
  $("#saved").textContent = "Saving…";
  turn = turn.then(work).catch((error) => fail(new Error(`Not saved: ${error.message}`))).then(() => {
    unsaved -= 1;
    if (!unsaved) $("#saved").textContent = $("#error").hidden ? "Saved" : "Not saved";
  });
}

// Decisions that share a `step` are undone together.
async function send({ photo, number }, wish, step = { ids: [], photo, number }) {
  const { id } = await server.post(`decide/${photo}`, wish);
  ownIds.add(id);
  if (step.ids.push(id) === 1) undoable.push(step);
  remember();
}

function edit(wish, item = current) {
  save(async () => {
    await send(item, wish);
    await reload(item.photo);
  });
}

// The next item is shown at once. If saving then fails, the page comes back to this one.
function judge(verdict) {
  const item = current;
  const { number, length_px, verdict: before } = item;
  if (!number && verdict === "rejected") return rejectRest(item);
  const set = (value) => {
    item.verdict = value;
    Object.assign(markOf(item, server.photo.peek(item.photo) ?? null) ?? {}, { verdict: value });
  };
  set(verdict);
  item.isUnsaved = true;
  save(async () => {
    try {
      await send(item, { kind: !number ? "check" : verdict === "accepted" ? "accept" : "reject", number, length_px });
      set(verdict);
    } catch (error) {
      set(before);
      goTo(item);
      throw error;
    } finally {
      item.isUnsaved = false;
    }
  });
  const next = nextOpen(item);
  goTo(next ?? item, !next);
  if (!next) banner("message", "Everything is reviewed. Press W to write the report.");
}

function rejectRest(item) {
  save(async () => {
    await reload(item.photo);
    const rest = queue.filter((one) => one.photo === item.photo && one.number && !one.verdict);
    const step = { ids: [], photo: item.photo, number: null };
    try {
      for (const { number, length_px } of rest) await send(item, { kind: "reject", number, length_px }, step);
    } finally {
      await reload(item.photo);
    }
    banner("message", `Rejected the ${rest.length} that had no verdict in this photo. U brings them back.`);
  });
}

function undo(id) {
  save(async () => {
    const last = id ? { ids: [id], photo: current.photo, number: current.number } : undoable.at(-1);
    if (!last) return banner("message", "Nothing to undo in this tab.");
    for (const one of last.ids) await server.post(`undo/${one}`);
    const place = undoable.findIndex((one) => one.ids[0] === last.ids[0]);
    if (place >= 0) undoable.splice(place, 1);
    remember();
    await reload(last.photo);
    const item = itemOf(last.photo, last.number) ?? itemOf(last.photo, null);
    goTo(item, item === current);
  });
}

function useTool(kind) {
  tool = kind && { kind, points: [], traced: [] };
  $("#tool").hidden = $("#crosshair").hidden = !kind;
  $("#hint").textContent = HINTS[kind] ?? "";
  main.draw();
}

function place(point) {
  const { kind, points, traced } = tool;
  points.push(point);
  main.draw();
  if (kind === "add" && points.length > 1) {
    const at = points.length - 1;
    server.post(`trace/${current.photo}`, { kind, points: points.slice(-2) }).then(({ line }) => {
      if (points[at] === point) traced[at] = line;
      main.draw();
    }, fail);
  }
  if (points.length === 2 && (kind === "cut" || kind === "scale")) finishTool();
}

async function finishTool() {
  const [{ kind, points }, item] = [tool, current];
  if (points.length < 2) return banner("message", "Mark at least two points.");
  const mm = kind === "scale" ? await ask("How many millimetres apart are the two points?", true) : 0;
  useTool(null);
  if (mm !== null) edit({ kind, points, mm }, item);
}

async function annotate(kind) {
  const item = current;
  if (kind === "gauge" && !item.number) return banner("message", "Choose the crack that the gauge was on.");
  const what = item.number ? `crack ${item.number}` : "this photo";
  const answer = await ask(kind === "gauge" ? `The gauge's width of ${what}, in mm` : `A note on ${what}`, kind === "gauge");
  if (answer !== null) edit({ kind, number: item.number, length_px: item.length_px, [kind === "gauge" ? "mm" : "text"]: answer }, item);
}

async function findPhoto() {
  const part = (await ask("A photo's name, or part of it"))?.toLowerCase();
  if (!part) return;
  const found = queue.filter((item) => !item.number && survey.names[item.photo].toLowerCase().includes(part));
  if (!found.length) banner("message", `No photo has “${part}” in its name.`);
  goTo(found.find((item) => survey.names[item.photo].toLowerCase() === part) ?? found[0]);
}

function nextSection() {
  const names = Object.keys(SECTIONS).filter((section) => queue.some((item) => item.section === section));
  const items = queue.filter((item) => item.section === names[(names.indexOf(current.section) + 1) % names.length]);
  goTo(items.find((item) => !item.verdict) ?? items[0]);
}

function nextInPhoto() {
  const items = queue.filter((item) => item.photo === current.photo);
  goTo(items[(items.indexOf(current) + 1) % items.length]);
}

function toggleOverlay() {
  $("#overlay").ariaPressed = hasOverlay = !hasOverlay;
  render();
}

// A large report takes a while, and later decisions must not wait for it.
function writeReport() {
  banner("message", "Writing the report…");
  turn.then(() => server.post("report")).then(({ path }) => banner("message", `The report is written: ${path}`), fail);
}

const KEYS = {
  a: () => tool || judge("accepted"),
  r: () => tool || judge("rejected"),
  u: () => (tool ? KEYS.backspace() : undo()),
  n: () => goTo(queue[queue.indexOf(current) + 1]),
  p: () => goTo(queue[queue.indexOf(current) - 1]),
  m: nextInPhoto,
  q: nextSection,
  "/": findPhoto,
  o: toggleOverlay,
  w: writeReport,
  c: () => useTool("cut"),
  x: () => useTool("exclude"),
  d: () => useTool("add"),
  s: () => useTool("scale"),
  g: () => annotate("gauge"),
  t: () => annotate("note"),
  " ": () => place([main.view.x, main.view.y]),
  enter: finishTool,
  escape: () => useTool(null),
  backspace: () => {
    tool.points.pop();
    tool.traced.length = tool.points.length;
    main.draw();
  },
  "+": () => main.zoomBy(2),
  "=": () => main.zoomBy(2),
  "-": () => main.zoomBy(0.5),
  1: () => main.zoomBy(1 / main.view.zoom),
  0: () => main.photo && main.show(main.photo, main.whole(main.photo)),
  f: () => goTo(current),
  arrowleft: (step) => main.pan(-step, 0),
  arrowright: (step) => main.pan(step, 0),
  arrowup: (step) => main.pan(0, -step),
  arrowdown: (step) => main.pan(0, step),
};

function press(key, isFine) {
  banner("message", null);
  if (!unsaved) banner("error", null);
  KEYS[key](isFine ? 4 : 40);
}

function listen() {
  addEventListener("keydown", (event) => {
    const hasCommand = event.ctrlKey || event.metaKey;
    const key = hasCommand ? event.key === "z" && "u" : event.key.toLowerCase();
    const needsTool = [" ", "enter", "backspace"].includes(key);
    if ($("dialog").open || event.altKey || !Object.hasOwn(KEYS, key) || (needsTool && !tool)) return;
    event.preventDefault();
    // A key that is held down must not judge cracks that nobody has seen.
    if (!event.repeat || /^(arrow.*|n|p)$/.test(key)) press(key, event.shiftKey);
  });
  for (const button of document.querySelectorAll("[data-key]")) button.onclick = () => press(button.dataset.key);
  main.listen((point) => {
    if (!main.photo) return;
    if (tool) return place(point);
    const mark = markAt(point, main.photo.marks, 8 / main.view.zoom);
    if (mark) goTo(itemOf(current.photo, mark.number), true);
  });
  addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
}

// Take up what another tab, or a Python program, has decided.
async function follow() {
  if (!unsaved && !document.hidden) {
    turn = turn.then(async () => {
      const { seen, made } = await server.get(`changes/${survey.seen}`);
      survey.seen = seen;
      const others = made.filter(([id, at]) => !ownIds.has(id) && at !== null);
      for (const at of new Set(others.map(([, at]) => at))) await reload(at);
    }).catch((error) => $("#error").hidden && fail(error));
    await turn;
  }
  setTimeout(follow, 1500);
}

try {
  survey = await server.getSurvey();
  document.title = `Crack review: ${survey.title}`;
  $("#title").textContent = survey.title;
  showFailed(survey.failed);
  queue = Object.keys(SECTIONS).flatMap((section) =>
    survey.queue[section].map(([photo, number, verdict, length_px]) => ({ photo, number, verdict, length_px, section })),
  );
  if (!queue.length) throw new Error("No photo of this run was measured, so there is nothing to review.");
  listen();
  goTo(nextOpen() ?? queue[0]);
  follow();
} catch (error) {
  $("#what").textContent = "";
  fail(error);
}
