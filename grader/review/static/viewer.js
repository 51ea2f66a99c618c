"use strict";
// Zooms and rotates the images of a .viewer. Each image is in a scrollable .frame.
const ZOOM_STEP = 1.4;

function layOutImages(viewer) {
  const { zoom = 1, quarterTurns = 0 } = viewer.view ?? {};
  for (const image of viewer.querySelectorAll(".frame img")) {
    if (!image.naturalWidth) continue;
    const naturalSize = [image.naturalWidth, image.naturalHeight];
    const [rotatedWidth, rotatedHeight] = quarterTurns % 2 ? naturalSize.toReversed() : naturalSize;
    const scale = zoom * Math.min(1, image.parentElement.clientWidth / rotatedWidth);
    const [width, height] = naturalSize.map((length) => length * scale);
    // A rotation does not affect layout, so the margins resize the box to the rotated image.
    const margin = `${(rotatedHeight * scale - height) / 2}px ${(rotatedWidth * scale - width) / 2}px`;
    Object.assign(image.style, { width: `${width}px`, height: `${height}px`, maxWidth: "none", margin, rotate: `${90 * quarterTurns}deg` });
  }
}

function changeView(viewer, key) {
  const { zoom = 1, quarterTurns = 0 } = viewer.view ?? {};
  const factor = { "+": ZOOM_STEP, "-": 1 / ZOOM_STEP }[key] ?? 1;
  viewer.view = { zoom: Math.min(8, Math.max(0.3, zoom * factor)), quarterTurns: (quarterTurns + (key === "r" ? 1 : 0)) % 4 };
  layOutImages(viewer);
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-view]");
  if (button) changeView(button.closest(".viewer"), button.dataset.view);
});
document.addEventListener("load", ({ target }) => {
  const viewer = target.closest?.(".viewer");
  if (viewer) layOutImages(viewer);
}, true);
