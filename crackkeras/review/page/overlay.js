// What is drawn over a photo, in the photo's own pixels. Sizes on screen are divided by the zoom.

const MOST_NUMBERS = 150;
const style = getComputedStyle(document.documentElement);
const colour = (tone) => style.getPropertyValue(`--${tone}`);
const paths = new WeakMap();
const layer = new OffscreenCanvas(1, 1);

export const toneOf = (verdict, isDoubtful) => verdict ?? (isDoubtful ? "doubtful" : "open");

function pathOf(lines) {
  if (!paths.has(lines)) paths.set(lines, new Path2D(lines.map((line) => `M${line.join(" ")}`).join("")));
  return paths.get(lines);
}

function stroke(context, path, tone, width) {
  Object.assign(context, { strokeStyle: colour(tone), lineWidth: width, lineCap: "round", lineJoin: "round" });
  context.stroke(path);
}

function label(context, text, [x, y], tone, zoom) {
  context.save();
  context.translate(x, y);
  context.scale(1 / zoom, 1 / zoom);
  Object.assign(context, { font: "bold 14px sans-serif", fillStyle: colour(tone), strokeStyle: "#000", lineWidth: 4, lineJoin: "round", textAlign: "center" });
  context.strokeText(text, 0, 5);
  context.fillText(text, 0, 5);
  context.restore();
}

// A mark is outlined and not painted, so that the crack itself stays in sight.
function outline(context, zoom, marks, thickness) {
  Object.assign(layer, { width: context.canvas.width, height: context.canvas.height });
  const outlines = layer.getContext("2d");
  outlines.setTransform(context.getTransform());
  const inside = (mark) => mark.mask_width_px + 9 / zoom;
  for (const mark of marks) stroke(outlines, pathOf(mark.lines), toneOf(mark.verdict, mark.doubt), inside(mark) + (2 * thickness) / zoom);
  outlines.globalCompositeOperation = "destination-out";
  for (const mark of marks) stroke(outlines, pathOf(mark.lines), "open", inside(mark));
  context.save();
  context.resetTransform();
  context.drawImage(layer, 0, 0);
  context.restore();
}

export function drawMarks(context, zoom, marks, chosen) {
  const others = marks.filter((mark) => mark !== chosen);
  context.globalAlpha = chosen ? 0.65 : 1;
  outline(context, zoom, others, 1.3);
  context.globalAlpha = 1;
  if (chosen) outline(context, zoom, [chosen], 3);
  // Of numbers that would overlap, only the first is written.
  const numbered = [];
  for (const mark of chosen ? [chosen, ...others] : others) {
    const apart = (other, axis) => Math.abs(other.widest[axis] - mark.widest[axis]) * zoom;
    const { x, y } = context.getTransform().transformPoint({ x: mark.widest[0], y: mark.widest[1] });
    if (x < 0 || y < 0 || x > context.canvas.width || y > context.canvas.height) continue;
    if (numbered.some((other) => apart(other, 0) < 32 && apart(other, 1) < 18)) continue;
    const aside = mark.mask_width_px / 2 + (mark === chosen ? 42 : 18) / zoom;
    label(context, mark.number, mark.widest.map((value, axis) => value + aside * mark.across[axis]), toneOf(mark.verdict, mark.doubt), zoom);
    if (numbered.push(mark) === MOST_NUMBERS) break;
  }
}

export const widthOf = (mark) => mark.max_width_px ?? mark.max_width_high_px ?? mark.width_under_px ?? mark.mask_width_px;

// Two ticks that close on a crack like a caliper's jaws.
export function drawJaws(context, zoom, mark) {
  const at = (reach) => mark.widest.map((value, axis) => value + reach * mark.across[axis]);
  const near = widthOf(mark) / 2;
  const jaws = pathOf([-1, 1].map((side) => [at(side * (near + 1 / zoom)), at(side * (near + 24 / zoom))]));
  Object.assign(context, { strokeStyle: "#000", lineWidth: 4 / zoom, lineCap: "butt" });
  context.stroke(jaws);
  stroke(context, jaws, "edit", 2 / zoom);
}

export function drawEdits(context, zoom, decisions) {
  for (const { kind, lines, mm } of decisions) {
    if (kind === "exclude") {
      context.fillStyle = "#0008";
      context.fill(pathOf(lines));
      stroke(context, pathOf([[...lines[0], lines[0][0]]]), "rejected", 1.5 / zoom);
    } else if (kind === "cut") {
      context.setLineDash([2 / zoom, 6 / zoom]);
      stroke(context, pathOf(lines), "rejected", 2 / zoom);
      context.setLineDash([]);
    } else if (kind === "scale" && decisions.findLast((one) => one.kind === kind).lines === lines) {
      stroke(context, pathOf(lines), "edit", 1.5 / zoom);
      label(context, `${mm} mm`, [lines[0][0][0], lines[0][0][1] - 14 / zoom], "edit", zoom);
    }
  }
}

export function drawTool(context, zoom, { kind, points, traced }) {
  const lines = kind === "add" ? traced.filter(Boolean) : kind === "cut" ? [] : [points];
  if (kind === "exclude" && points.length === 2) {
    const [[left, top], [right, bottom]] = points;
    lines[0] = [[left, top], [right, top], [right, bottom], [left, bottom]];
  }
  if (kind === "exclude" && points.length) lines[0] = [...lines[0], lines[0][0]];
  if (points.length) stroke(context, pathOf(lines), "edit", 1.5 / zoom);
  for (const [x, y] of points) {
    const ring = new Path2D();
    ring.arc(x, y, 4 / zoom, 0, 2 * Math.PI);
    stroke(context, ring, "edit", 2 / zoom);
  }
}

// The mark at a point, if one is within reach.
export function markAt([x, y], marks, reach) {
  const context = layer.getContext("2d");
  context.resetTransform();
  Object.assign(context, { lineCap: "round", lineJoin: "round" });
  return marks.findLast((mark) => {
    context.lineWidth = mark.mask_width_px + 2 * reach;
    return context.isPointInStroke(pathOf(mark.lines), x, y);
  });
}
