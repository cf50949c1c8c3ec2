// The words round the photo. Names and notes are only ever set as text.

import { toneOf } from "./overlay.js";

export const $ = (selector) => document.querySelector(selector);
export const SECTIONS = { cracks: "Cracks", doubtful: "In doubt", photos: "Whole photos" };
const EDITS = { cut: "Cut off a part", exclude: "Excluded a region", add: "Drew a crack", scale: "Scale", gauge: "Gauge", note: "Note" };

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function banner(id, text) {
  Object.assign($(`#${id}`), { textContent: text ?? "", hidden: !text });
}

// Resolves to what was typed, or to null. With `isLength` that is a number, whose decimal sign may be a comma.
export function ask(question, isLength) {
  const [dialog, input] = [$("dialog"), $("dialog input")];
  $("dialog span").textContent = question;
  Object.assign(input, { value: "", inputMode: isLength ? "decimal" : "text", pattern: isLength ? String.raw`\s*\d*[.,]?\d+\s*(mm)?\s*` : ".*" });
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.oncancel = () => resolve(null);
    dialog.onsubmit = ({ submitter }) => {
      input.blur();
      resolve(submitter.value !== "ok" ? null : isLength ? parseFloat(input.value.replace(",", ".")) : input.value);
    };
  });
}

const figure = (value) => value.toLocaleString("en", { maximumFractionDigits: value >= 100 ? 0 : value >= 3 ? 1 : value >= 0.1 ? 2 : 3 });

function factsOf(mark) {
  const unit = mark.length_mm === null ? "px" : "mm";
  const shown = (name) => mark[`${name}_${unit}`] != null && `${figure(mark[`${name}_${unit}`])} ${unit}`;
  const range = shown("max_width_high") && `${shown("max_width_low")} to ${shown("max_width_high")}`;
  return {
    Length: shown("length"),
    "Max width": shown("max_width") || range || (shown("width_under") ? `under ${shown("width_under")}` : "not readable"),
    "Mean width": shown("mean_width"),
    Gauge: mark.gauge_width_mm && `${mark.gauge_width_mm} mm`,
    Severity: mark.severity,
    Confidence: mark.confidence?.toFixed(2),
    "In doubt": mark.doubt === "straight" ? "straight, like a joint" : mark.doubt,
    Note: mark.note,
  };
}

export function showFacts(item, name, photo, mark, undo) {
  const verdict = item.verdict && (item.number ? item.verdict : "looked over");
  const what = item.number ? `${item.section === "cracks" ? "Crack" : "Mark in doubt"} ${item.number}` : "Whole photo";
  $("#what").textContent = [what, mark?.change, verdict].filter(Boolean).join(" · ");
  $("#where").textContent = name;
  $("#accept").textContent = item.number ? "Accept" : "All seen";
  $("#reject").textContent = item.number ? "Reject" : "Reject rest";
  $("#close-up").hidden = !item.number;
  const facts = mark ? factsOf(mark) : photo ? {
    Size: `${photo.width} × ${photo.height} px`,
    Cracks: String(photo.marks.filter((one) => one.verdict === "accepted" || !(one.verdict || one.doubt)).length),
    "Not judged": String(photo.marks.filter((one) => !one.verdict).length),
  } : {};
  if (photo) facts.Scale = photo.scale ? `${Number(photo.scale.mm_per_px.toPrecision(3))} mm a pixel (${photo.scale.source})` : "none";
  const known = Object.entries(facts).filter(([, value]) => value);
  $("#facts").replaceChildren(...known.flatMap(([term, value]) => [element("dt", {}, term), element("dd", {}, value)]));
  $("#edits").replaceChildren(
    ...(photo?.decisions ?? []).filter(({ kind }) => kind in EDITS).map(({ id, kind, mm, text }) =>
      element("li", {}, [EDITS[kind], mm && `${mm} mm`, text].filter(Boolean).join(": "), element("button", { onclick: () => undo(id) }, "Undo")),
    ),
  );
  banner("warning", photo?.warning);
}

export function showQueue(queue, current, names, goTo) {
  const counts = Object.fromEntries(Object.keys(SECTIONS).map((section) => [section, { all: 0, done: 0, next: null }]));
  for (const item of queue) {
    const count = counts[item.section];
    count.all += 1;
    count.done += Boolean(item.verdict);
    if (!count.next || (count.next.verdict && !item.verdict)) count.next = item;
  }
  $("#sections").replaceChildren(
    ...Object.entries(counts).filter(([, { all }]) => all).map(([section, { all, done, next }]) =>
      element("button", { ariaCurrent: section === current.section, onclick: () => goTo(next) }, `${SECTIONS[section]} ${done} / ${all}`),
    ),
  );
  const first = Math.max(queue.indexOf(current) - 2, 0);
  $("#queue").replaceChildren(
    ...queue.slice(first, first + 7).map((item) => {
      const tone = toneOf(item.verdict, item.section === "doubtful");
      const words = `${item.verdict === "accepted" ? "✓ " : ""}${item.number ? `${item.number} in ` : ""}${names[item.photo]}`;
      const button = element("button", { className: tone, ariaCurrent: item === current, onclick: () => goTo(item) }, words);
      button.style.setProperty("--tone", `var(--${tone})`);
      return element("li", {}, button);
    }),
  );
}

export function showFailed(errors) {
  $("#failed").hidden = !errors.length;
  $("#failed summary").textContent = `${errors.length} file${errors.length === 1 ? "" : "s"} failed`;
  $("#failed ul").replaceChildren(...errors.map((error) => element("li", {}, error)));
}
