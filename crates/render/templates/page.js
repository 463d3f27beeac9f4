"use strict";

function showTips() {
  const tip = document.getElementById("tip");
  const show = (event) => {
    const text = event.target.dataset?.tip;
    tip.hidden = !text;
    if (!text) return;
    tip.textContent = text;
    tip.style.left = "0";
    tip.style.left = `${Math.max(4, Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 8))}px`;
    tip.style.top = `${Math.max(4, event.clientY - tip.offsetHeight - 10)}px`;
  };
  addEventListener("pointermove", show);
  addEventListener("pointerdown", show);
  addEventListener("scroll", () => (tip.hidden = true));
}

// Selecting the text also works where a page may not use the clipboard, as in a notebook's frame.
function offerCopy(button) {
  const [label, command] = [button.textContent, button.previousElementSibling];
  // A line then breaks between words, and not after the dashes of a flag.
  const unbroken = (word) => Object.assign(document.createElement("span"), { textContent: word });
  command.replaceChildren(...command.textContent.split(/( )/).map((word) => (word.trim() ? unbroken(word) : word)));
  button.addEventListener("click", () => {
    getSelection().selectAllChildren(command);
    if (!document.execCommand("copy")) return;
    button.textContent = button.dataset.done;
    setTimeout(() => (button.textContent = label), 1500);
  });
}

const [PASS, FAIL, UNKNOWN, UNSAMPLED] = [1, 2, 3, 4];

// The bounds of attainment and of goodput, by the audit's own rules. The cells are described where the audit makes them.
function judge({ entered, seconds, is_counted, has_poor_quality, has_unsampled, cells }, limits) {
  const sums = () => ({ tasks: 0, tokens: 0, inside: 0 });
  const [good, maybe, strata] = [sums(), sums(), []];
  for (const [tasks, tokens, inside, quality, stratum, ...latencies] of cells) {
    const [most, least] = [latencies.slice(0, limits.length), latencies.slice(-limits.length)];
    const isOver = (latency, at) => latency > limits[at];
    if (least.some(isOver)) continue;
    const add = (sum) => Object.assign(sum, { tasks: sum.tasks + tasks, tokens: sum.tokens + tokens, inside: sum.inside + inside });
    const isTimed = !most.includes(-1) && !most.some(isOver);
    if (quality !== FAIL) add(maybe);
    if (isTimed && quality === PASS) add(good);
    if (isTimed) add((strata[stratum] ??= [0, 1, 2, 3, 4].map(sums))[quality]);
  }
  const isEstimable = has_poor_quality && has_unsampled;
  if (good.tasks === 0 && maybe.tasks > 0 && !isEstimable) return [null, null];
  const bounds = (unit, weight, whole) => {
    const share = (quality) => strata.reduce((sum, of) => {
      const sampled = of[PASS][weight] + of[FAIL][weight] + of[UNKNOWN][weight];
      return sampled > 0 ? sum + (of[UNSAMPLED][unit] * of[quality][weight]) / sampled : sum;
    }, 0);
    return whole > 0 ? [(good[unit] + share(PASS)) / whole, (maybe[unit] - share(FAIL)) / whole] : null;
  };
  return [bounds("tasks", "tasks", entered), is_counted || maybe.tasks === 0 ? bounds("inside", "tokens", seconds) : null];
}

// Rounded down, as everywhere else.
function percent(share) {
  const places = share > 0.999 && share < 1 ? 2 : 1;
  return `${(Math.floor(share * 100 * 10 ** places + 1e-9) / 10 ** places).toFixed(places)}%`;
}

function decimal(value) {
  const places = value === 0 || value >= 9999.95 ? 0 : value < 1 ? 3 : value < 10 ? 2 : 1;
  return value.toLocaleString("en-US", { minimumFractionDigits: places, maximumFractionDigits: places, roundingMode: "halfEven" });
}

function offerWhatIf(form) {
  const model = JSON.parse(form.dataset.model);
  const all = (selector) => [...form.querySelectorAll(selector)];
  const [sliders, boxes] = [all("[type=range]"), all("[type=number]")];
  let limits = model.limits.map((limit) => limit.own);
  const verdict = document.getElementById("for-a-verdict");
  const command = verdict?.querySelector("pre").textContent;
  // The page's verdict is for its own SLO, which must be said wherever the reader scrolls.
  const sayIfTrying = () => {
    const isTrying = model.limits.some(({ own }, at) => own !== limits[at]);
    document.getElementById("trying").hidden = !isTrying;
    document.body.classList.toggle("trying", isTrying);
    if (!verdict) return;
    verdict.hidden = !isTrying;
    verdict.querySelector("pre").textContent = command + model.limits.map(({ metric }, at) => `${metric}=${limits[at] / 1e6}ms`).join(",");
  };
  const fillTable = () => model.sets.forEach((runs, row) => {
    const judged = runs.map((run) => judge(run, limits));
    [[".attainment", percent], [".goodput", decimal]].forEach(([column, format], at) => {
      const output = all(column)[row];
      const isKnown = judged.length > 0 && judged.every((figures) => figures[at]);
      const [least, most] = [0, 1].map((end) => isKnown && judged.reduce((sum, figures) => sum + figures[at][end], 0) / judged.length);
      output.dataset.value = isKnown ? least : "";
      output.textContent = isKnown ? [...new Set([least, most].map(format))].join(" – ") : form.dataset.unknown;
    });
  });
  const recompute = () => {
    fillTable();
    sayIfTrying();
  };
  model.limits.forEach(({ steps }, at) => {
    sliders[at].addEventListener("input", () => {
      limits[at] = steps[sliders[at].valueAsNumber];
      boxes[at].value = limits[at] / 1e6;
      recompute();
    });
    boxes[at].addEventListener("input", () => {
      const typed = Math.round(boxes[at].valueAsNumber * 1e6);
      if (!(typed > 0)) return;
      sliders[at].value = Math.max(0, steps.findLastIndex((step) => step <= typed));
      limits[at] = model.takes_any ? Math.min(typed, 2 ** 52) : steps[sliders[at].valueAsNumber];
      recompute();
    });
    boxes[at].addEventListener("change", () => (boxes[at].value = limits[at] / 1e6));
  });
  form.addEventListener("submit", (event) => event.preventDefault());
  // A reset also empties the outputs, after this event.
  form.addEventListener("reset", () => setTimeout(() => {
    limits = model.limits.map((limit) => limit.own);
    recompute();
  }));
  form.reset();
  recompute();
}

showTips();
document.querySelectorAll(".command button").forEach(offerCopy);
addEventListener("beforeprint", () => document.querySelectorAll("details.section").forEach((folded) => (folded.open = true)));
const form = document.getElementById("what-if");
if (form) offerWhatIf(form);
