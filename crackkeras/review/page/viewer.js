// A canvas that pans and zooms over one photo. A view is { x, y, zoom }: the pixel at the centre, and its size.

import { picture } from "./server.js";

const TILE = 512;
const COARSEST = 4;
const PREVIEW = 1200;
const MOST_TILES = 100;
const MOST_ZOOM = 32;

export class Viewer {
  photo = null;
  view = { x: 0, y: 0, zoom: 1 };
  #frame = 0;
  #awaited = new WeakSet();

  constructor(canvas, drawOver, onError) {
    Object.assign(this, { canvas, drawOver, onError });
    new ResizeObserver(() => this.draw()).observe(canvas);
  }

  show(photo, view = this.view) {
    this.photo = photo;
    if (photo) {
      const zoom = Math.min(Math.max(view.zoom, Math.min(this.whole(photo).zoom / 2, 1)), MOST_ZOOM);
      const within = (value, size) => Math.min(Math.max(value, -0.5), size - 0.5);
      this.view = { x: within(view.x, photo.width), y: within(view.y, photo.height), zoom };
    }
    this.draw();
  }

  // The view that holds some points, with room round them.
  around(points, room, mostZoom) {
    const [[left, right], [top, bottom]] = [0, 1].map((axis) =>
      points.reduce(([low, high], point) => [Math.min(low, point[axis]), Math.max(high, point[axis])], [Infinity, -Infinity]),
    );
    const fit = Math.min(this.canvas.clientWidth / (right - left), this.canvas.clientHeight / (bottom - top));
    return { x: (left + right) / 2, y: (top + bottom) / 2, zoom: Math.min(fit / room, mostZoom) };
  }

  whole(photo) {
    return this.around([[-0.5, -0.5], [photo.width - 0.5, photo.height - 0.5]], 1.02, 4);
  }

  toPhoto(left, top) {
    const { x, y, zoom } = this.view;
    return [x + (left - this.canvas.clientWidth / 2) / zoom, y + (top - this.canvas.clientHeight / 2) / zoom];
  }

  pan(right, down) {
    const { x, y, zoom } = this.view;
    this.show(this.photo, { x: x + right / zoom, y: y + down / zoom, zoom });
  }

  zoomBy(factor, [atX, atY] = [this.view.x, this.view.y]) {
    const { x, y, zoom } = this.view;
    factor = Math.min(factor, MOST_ZOOM / zoom);
    this.show(this.photo, { x: atX + (x - atX) / factor, y: atY + (y - atY) / factor, zoom: zoom * factor });
  }

  // Dragging pans, the wheel and a pinch zoom, and a click gives a point in the photo.
  listen(onClick) {
    const { canvas } = this;
    const pointers = new Map();
    let moved = 0;
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      pointers.set(event.pointerId, [event.offsetX, event.offsetY]);
      moved = pointers.size > 1 ? Infinity : 0;
    };
    canvas.onpointermove = ({ pointerId, offsetX: x, offsetY: y }) => {
      if (!pointers.has(pointerId)) return;
      const [lastX, lastY] = pointers.get(pointerId);
      const other = [...pointers].find(([id]) => id !== pointerId)?.[1];
      pointers.set(pointerId, [x, y]);
      moved += Math.hypot(x - lastX, y - lastY);
      if (other) {
        const span = (...point) => Math.hypot(point[0] - other[0], point[1] - other[1]) + 1;
        this.zoomBy(span(x, y) / span(lastX, lastY), this.toPhoto(...other));
      } else if (moved > 5) this.pan(lastX - x, lastY - y);
    };
    canvas.onpointerup = (event) => {
      if (pointers.delete(event.pointerId) && moved <= 5) onClick(this.toPhoto(event.offsetX, event.offsetY));
    };
    canvas.onpointercancel = (event) => pointers.delete(event.pointerId);
    canvas.onwheel = (event) => {
      event.preventDefault();
      this.zoomBy(Math.exp(-event.deltaY / 400), this.toPhoto(event.offsetX, event.offsetY));
    };
  }

  // Fetch all that a view needs, so that it can be shown at once.
  prepare(photo, view) {
    return Promise.all(this.#parts(photo, view).map(({ path }) => picture(path).ready));
  }

  draw() {
    this.canvas.ariaBusy = true;
    this.#frame ||= requestAnimationFrame(() => {
      this.#frame = 0;
      this.#paint();
    });
  }

  // The pictures that fill a view, coarsest first, each with the box that it covers.
  #parts(photo, { x, y, zoom }) {
    const longest = Math.max(photo.width, photo.height);
    const parts = photo.has_preview ? [{ path: `preview/${photo.at}`, box: [0, 0, photo.width, photo.height] }] : [];
    const wanted = Math.max(Math.floor(Math.log2(1 / (zoom * devicePixelRatio)) + 0.25), 0);
    if (!photo.has_tiles || (parts.length && wanted > 0 && 2 ** wanted >= longest / PREVIEW)) return parts;
    const level = Math.min(wanted, COARSEST);
    const side = TILE * 2 ** level;
    const span = (middle, shown, size) => [
      Math.max(Math.floor((middle - shown / zoom / 2) / side), 0),
      Math.min(Math.floor((middle + 1 + shown / zoom / 2) / side), Math.ceil(size / side) - 1),
    ];
    const [left, right] = span(x, this.canvas.clientWidth, photo.width);
    const [top, bottom] = span(y, this.canvas.clientHeight, photo.height);
    if (wanted > COARSEST && (parts.length || (right - left + 1) * (bottom - top + 1) > MOST_TILES)) return parts;
    for (let row = top; row <= bottom; row++) {
      for (let column = left; column <= right; column++) {
        const size = [Math.min(side, photo.width - column * side), Math.min(side, photo.height - row * side)];
        parts.push({ path: `tile/${photo.at}/${level}/${column}/${row}`, box: [column * side, row * side, ...size] });
      }
    }
    return parts;
  }

  #paint() {
    const { canvas, photo, view } = this;
    canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
    canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
    if (!photo || !canvas.width || !canvas.height) return;
    const context = canvas.getContext("2d");
    const size = view.zoom * devicePixelRatio;
    // Pixel centres are at whole numbers.
    const origin = [canvas.width / 2 - (view.x + 0.5) * size, canvas.height / 2 - (view.y + 0.5) * size].map(Math.round);
    let isWhole = true;
    for (const { path, box } of this.#parts(photo, view)) {
      const entry = picture(path);
      if (entry.value) {
        // Edges on whole pixels of the screen leave no seam between tiles.
        const [left, top, right, bottom] = [box[0], box[1], box[0] + box[2], box[1] + box[3]].map((edge) => Math.round(edge * size));
        context.imageSmoothingEnabled = view.zoom <= 4 || path.startsWith("preview");
        context.drawImage(entry.value, origin[0] + left, origin[1] + top, right - left, bottom - top);
        continue;
      }
      isWhole = false;
      if (!this.#awaited.has(entry)) entry.ready.then(() => this.draw(), this.onError);
      this.#awaited.add(entry);
    }
    context.setTransform(size, 0, 0, size, origin[0] + size / 2, origin[1] + size / 2);
    this.drawOver(context, view.zoom);
    canvas.ariaBusy = !isWhole;
  }
}
