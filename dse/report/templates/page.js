"use strict";
// The charts are drawn without this script. It shows the design that is pointed at, and swaps the resource axis.
// It puts text into the page through textContent alone.

const one = (selector) => document.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const data = JSON.parse(one("#data").textContent);
const REACH = 24;
let kept = data.first;
let shown = null;

function element(name, text) {
  return Object.assign(document.createElement(name), { textContent: text });
}

function show(run) {
  if (run === shown) return;
  shown = run;
  const card = data.cards[run];
  for (const field of all("[data-field]")) field.textContent = card[field.dataset.field];
  one(".forecast").hidden = !card.forecast;
  all(".cells dd").forEach((cell, place) => (cell.textContent = card.shares[place]));
  one("#knobs").replaceChildren(...card.knobs.flatMap(([knob, value]) => [element("dt", knob), element("dd", value)]));
  one("#copy").textContent = "Copy";
  for (const each of all(".shown")) each.classList.remove("shown");
  for (const each of all(`[data-run="${run}"]`)) each.classList.add("shown");
}

function keep(run) {
  kept = run;
  show(run);
}

/** The run of the mark nearest to the pointer, or null if none is within reach. Of equals, the one on top. */
function nearest(chart, event) {
  const pointer = new DOMPoint(event.clientX, event.clientY).matrixTransform(chart.getScreenCTM().inverse());
  let [run, least] = [null, REACH];
  for (const mark of all(".mark:not(.off)", chart)) {
    const distance = Math.hypot(mark.getAttribute("cx") - pointer.x, mark.getAttribute("cy") - pointer.y);
    if (distance <= least) [run, least] = [Number(mark.dataset.run), distance];
  }
  return run;
}

function chooseAxis(name) {
  for (const button of all("#axes button")) button.setAttribute("aria-pressed", button.value === name);
  for (const axis of all("[data-axis]")) axis.classList.toggle("off", axis.dataset.axis !== name);
  const names = new Map(all("[data-names]").map((text) => [text.dataset.names, text]));
  all("#pareto .mark").forEach((mark, place) => {
    const height = data.heights[name][place];
    const text = names.get(mark.dataset.run);
    for (const each of [mark, text]) each?.classList.toggle("off", height === null);
    mark.setAttribute("cy", height ?? 0);
    text?.setAttribute("y", height ?? 0);
  });
}

function stepAlongFront(event) {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  const run = data.front[data.front.indexOf(kept) + step];
  if (run === undefined) return;
  event.preventDefault();
  keep(run);
}

async function copyCommand() {
  const command = one("[data-field=command]");
  try {
    await navigator.clipboard.writeText(command.textContent);
    one("#copy").textContent = "Copied";
  } catch {
    // Where the clipboard is closed to pages, the command is left selected for the reader to copy.
    getSelection().selectAllChildren(command);
  }
}

function swapTheme() {
  const root = document.documentElement;
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = dark ? "light" : "dark";
}

function start() {
  one("#theme").hidden = false;
  one("#theme").addEventListener("click", swapTheme);
  if (kept === null) return;
  for (const control of all("#card, #axes, #hint")) control.hidden = false;
  for (const chart of all(".chart")) {
    chart.addEventListener("pointermove", (event) => show(nearest(chart, event) ?? kept));
    chart.addEventListener("pointerleave", () => show(kept));
    chart.addEventListener("click", (event) => keep(nearest(chart, event) ?? kept));
    chart.addEventListener("keydown", stepAlongFront);
  }
  for (const row of all("tr[data-run]")) {
    row.addEventListener("click", () => {
      keep(Number(row.dataset.run));
      one("#pareto").scrollIntoView();
    });
  }
  for (const button of all("#axes button")) button.addEventListener("click", () => chooseAxis(button.value));
  one("#copy").addEventListener("click", copyCommand);
  show(kept);
}

start();
