"use strict";

const [BLUE, ORANGE, GREEN, VERMILION, PURPLE, GREY] = ["#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#8a8a8a"];
const CHART = { marginTop: 50, marginLeft: 44, marginRight: 14, marginBottom: 38, style: { fontSize: "12px" } };

const resized = new ResizeObserver((entries) => entries.forEach(({ target }) => target.redraw()));

// Fill a figure's box with the chart that `options(width)` describes, and draw it anew whenever its width changes.
function showChart(figure, title, options) {
  const box = figure.querySelector(".scroll");
  let drawnWidth = 0;
  box.redraw = () => {
    if (!box.clientWidth || box.clientWidth === drawnWidth) return;
    drawnWidth = box.clientWidth;
    const chart = { ...CHART, width: drawnWidth, ariaLabel: title, ...options(drawnWidth) };
    const heading = { frameAnchor: "top-left", dx: -CHART.marginLeft, dy: -CHART.marginTop, fontWeight: "bold" };
    chart.marks.push(Plot.text([title], { ...heading, lineWidth: chart.width / 14, textOverflow: "ellipsis-middle" }));
    box.replaceChildren(Plot.plot(chart));
  };
  box.redraw();
  resized.observe(box);
  figure.querySelector(".save")?.remove();
  figure.querySelector("figcaption").append(saveLink(() => box.firstChild, title));
}

// The labels of the y axis stand in a line above it.
function yLabel(label, fill = "currentColor", place = 0) {
  return Plot.text([label], { frameAnchor: "top-left", fill, dx: 70 * place - CHART.marginLeft, dy: -CHART.marginTop + 18 });
}

// `curves` are lists of percentages, of which the last is drawn in colour.
function gdtChart(cutoffs, curves) {
  const line = (curve, at) => {
    const look = at === curves.length - 1 ? { stroke: BLUE, marker: "dot" } : { stroke: GREY, strokeDasharray: "4 3" };
    return Plot.line(curve, { x: (percent) => percent, y: cutoffs, ...look });
  };
  return () => ({
    height: 240,
    x: { domain: [0, 100], label: "Residues within the cutoff (%)", labelArrow: false, labelAnchor: "center", grid: true },
    y: { domain: [0, cutoffs.at(-1)], label: null },
    marks: [yLabel("Cutoff (Å)"), ...curves.map(line)],
  });
}

// `series` are lines along the target's residues, each with a label, a colour and values. A gap is NaN.
function residueChart(target, series, top, segments = []) {
  const count = target.residues.length;
  const lines = series.flatMap(({ label, colour, values }, at) => [
    Plot.lineY(values, { z: target.chainOf, stroke: colour, strokeWidth: 1.3 }),
    yLabel(label, colour, at),
  ]);
  const chains = target.chains.length > 1 ? target.chains : [];
  const strip = { x1: (chain) => chain.first - 0.5, x2: (chain) => chain.last + 0.5, y1: top, y2: top };
  return (width) => ({
    height: 190,
    x: { domain: [-0.5, count - 0.5] },
    y: { domain: [0, top], grid: true, ticks: 4, label: null },
    color: { type: "identity" },
    marks: [
      Plot.axisX(residueTicks(target, width), {
        tickFormat: (at) => target.numbers[at],
        label: chains.length ? "Residue, under the name of its chain" : "Residue",
        labelArrow: false,
        labelAnchor: "center",
      }),
      Plot.rectX(segments, { x1: ([first]) => first - 0.5, x2: ([, last]) => last + 0.5, fill: VERMILION, fillOpacity: 0.15 }),
      Plot.ruleX(chains.slice(1), { x: strip.x1, stroke: GREY }),
      Plot.link(chains, { ...strip, stroke: "colour", strokeWidth: 4, strokeLinecap: "butt", dy: -3 }),
      Plot.text(namedChains(chains, (width - 60) / count), { x: (chain) => (chain.first + chain.last) / 2, frameAnchor: "top", text: "name", dy: -17 }),
      ...lines,
      Plot.ruleX(d3.range(count), Plot.pointerX({ stroke: PURPLE })),
    ],
  });
}

// The chains whose names stand clear of the one before. `pitch` is a residue's width in pixels.
function namedChains(chains, pitch) {
  let taken = -Infinity;
  return chains.filter(({ name, first, last }) => {
    const [middle, half] = [(pitch * (first + last)) / 2, 5 * name.length + 1];
    if (middle - half < taken) return false;
    taken = middle + half;
    return true;
  });
}

// The residues with round numbers, as many as fit side by side.
function residueTicks({ numbers }, width) {
  const gap = (55 * numbers.length) / width;
  const step = Math.max(1, d3.tickStep(0, 1.5 * gap, 1));
  const ticks = [];
  for (const [at, number] of numbers.entries()) {
    if (number % step === 0 && !(at - ticks.at(-1) < 0.6 * gap)) ticks.push(at);
  }
  return ticks.length ? ticks : [0];
}

// A bar for each unit, which links to the group's model there. A missing model's bar is hollow, and ends in a cross.
function unitChart({ label, bars }) {
  const longest = Math.min(d3.max(bars, (bar) => bar.unit.length), 24);
  return (width) => ({
    width: Math.max(Math.min(width, 200 + 50 * bars.length), 60 + 13 * bars.length),
    height: 240 + 7 * longest,
    marginBottom: 20 + 7 * longest,
    x: { type: "band", domain: bars.map((bar) => bar.unit) },
    y: { grid: true, label: null },
    color: { type: "identity" },
    marks: [
      yLabel(label),
      Plot.axisX({ label: null, tickRotate: -90, lineWidth: 14, textOverflow: "ellipsis-middle" }),
      Plot.barY(bars, {
        x: "unit",
        y: "value",
        fill: (bar) => (bar.is_missing ? "white" : bar.value < 0 ? ORANGE : BLUE),
        stroke: (bar) => (bar.is_missing ? VERMILION : "none"),
        href: "address",
        title: (bar) => `${bar.unit}: ${bar.is_missing ? "no model" : bar.value?.toFixed(2)}`,
      }),
      Plot.ruleY([0]),
      Plot.dot(bars, { filter: "is_missing", x: "unit", y: (bar) => bar.value ?? 0, symbol: "times", r: 4, stroke: VERMILION }),
    ],
  });
}
