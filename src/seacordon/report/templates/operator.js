const POLL_MS = 200, SILENT_MS = 2500;
let news = { came: Date.now() };
const byId = id => document.getElementById(id);
const ask = path => fetch(path, { method: "POST" }).catch(() => {});
const vesselRows = new Map();  // kept from poll to poll, so that a button stays under the pointer

function element(tag, text = "", className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function say(text, alarming) {
  Object.assign(byId("status"), { textContent: text, className: alarming ? "alarm" : "" });
}

function showStatus(state) {
  const started = state.time_s !== null;
  byId("start").disabled = started || state.hindrances.length > 0;
  if (state.ended) say(state.ended, true);
  else if (started) say(`Under way for ${state.time_s.toFixed(0)} s.`);
  else if (state.hindrances.length) say(state.hindrances.join(" "), true);
  else say(`Ready. ${SCENE.expected}`);
}

function boatRow(boat, index) {
  const row = element("tr", "", boat.trouble ? "alarm" : "");
  const link = boat.silent_s > 1 ? `silent for ${boat.silent_s.toFixed(0)} s` : `${(1000 * boat.delay_s).toFixed(0)} ms`;
  const cells = [index + 1, link, boat.mode, boat.battery === null ? "unknown" : `${boat.battery}%`, boat.target ?? "none"];
  row.append(...cells.map(text => element("td", text)));
  row.children[1].append(element("br"), element("small", boat.link));
  return row;
}

function showVessels({ vessels }) {
  for (const [key, row] of vesselRows) {
    if (!vessels.some(vessel => vessel.key === key)) { row.remove(); vesselRows.delete(key); }
  }
  for (const vessel of vessels) {
    if (!vesselRows.has(vessel.key)) {
      const row = byId("vessels").insertRow();
      row.append(element("td"), element("td"), element("td"));
      row.lastChild.append(element("button"));
      vesselRows.set(vessel.key, row);
    }
    const [name, note, cell] = vesselRows.get(vessel.key).children, button = cell.firstChild;
    name.textContent = vessel.label;
    note.textContent = vessel.held_s > 0 ? `ringed for ${vessel.held_s.toFixed(0)} s` : vessel.chosen ? "chosen" : "";
    const label = vessel.chosen ? "Let go" : "Choose";
    if (button.textContent !== label) button.textContent = label;
    button.disabled = !vessel.chosen && !vessel.choosable;
    button.onclick = () => ask(`${vessel.chosen ? "release" : "choose"}/${encodeURIComponent(vessel.key)}`);
  }
}

function draw(state) {
  const canvas = byId("map"), pen = canvas.getContext("2d"), { clientWidth: width, clientHeight: height } = canvas;
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  pen.scale(devicePixelRatio, devicePixelRatio);
  const chosen = state.vessels.filter(vessel => vessel.chosen);
  const kept = byId("whole").checked ? SCENE.fence.flat()
    : [...state.boats, ...(chosen.length ? chosen : state.vessels)].map(({ x, y }) => [x, y]);
  const [[west, east], [south, north]] = [0, 1].map(axis => [Math.min, Math.max].map(end => end(...kept.map(at => at[axis]))));
  const scale = Math.min(width / (1.15 * (east - west) + 4 * SCENE.ring_m), height / (1.15 * (north - south) + 4 * SCENE.ring_m));
  const place = (x, y) => [width / 2 + (x - (west + east) / 2) * scale, height / 2 - (y - (south + north) / 2) * scale];

  const trace = rings => {
    pen.beginPath();
    for (const ring of rings) { ring.forEach((at, n) => pen[n ? "lineTo" : "moveTo"](...place(...at))); pen.closePath(); }
  };
  const disc = (x, y, pixels, fill) => {
    pen.beginPath(); pen.arc(...place(x, y), pixels, 0, 2 * Math.PI); pen.fillStyle = fill; pen.fill();
  };
  const label = (text, x, y) => {
    const [left, top] = place(x, y), flipped = left > width * 0.7;
    Object.assign(pen, { fillStyle: COLOUR.ink, font: "13px sans-serif", textAlign: flipped ? "right" : "left" });
    pen.fillText(text, left + (flipped ? -10 : 10), top - 8);
  };

  for (const { rings, fill } of SCENE.areas) { trace(rings); pen.fillStyle = fill; pen.fill("evenodd"); }
  trace(SCENE.fence); Object.assign(pen, { strokeStyle: COLOUR.alarm, lineWidth: 2 }); pen.stroke();
  for (const [x, y, radius] of state.discs) disc(x, y, radius * scale, COLOUR.obstacle);
  if (SCENE.breach_m) { disc(0, 0, Math.max(SCENE.breach_m * scale, 3), COLOUR.alarm + "66"); label("Asset", 0, 0); }
  for (const { x, y, radius, chosen, label: name } of state.vessels) {
    disc(x, y, radius * scale, COLOUR.muted + "40");
    if (chosen) disc(x, y, SCENE.ring_m * scale, COLOUR.target + "30");
    disc(x, y, 5, chosen ? COLOUR.target : COLOUR.muted);
    label(name, x, y);
  }
  state.boats.forEach(({ x, y, heading, doubt, trouble }, index) => {
    disc(x, y, doubt * scale, COLOUR.alarm + "22");
    const corner = (turn, pixels) => [x + Math.cos(heading + turn) * pixels / scale, y + Math.sin(heading + turn) * pixels / scale];
    trace([[corner(0, 10), corner(2.5, 8), corner(-2.5, 8)]]);
    pen.fillStyle = trouble ? COLOUR.alarm : COLOUR.boat; pen.fill();
    label(index + 1, x, y);
  });
  const bar = 10 ** Math.floor(Math.log10(width / 3 / scale));
  Object.assign(pen, { fillStyle: COLOUR.ink, textAlign: "left" });
  pen.fillRect(12, height - 12, bar * scale, 2);
  pen.fillText(`${bar} m`, 12, height - 18);
}

async function poll() {
  try {
    const state = await (await fetch("state", { signal: AbortSignal.timeout(SILENT_MS) })).json();
    if (state.at !== news.at) news = { at: state.at, came: Date.now() };
    if (!state.ended && Date.now() - news.came > SILENT_MS) throw new Error("the picture has stopped");
    if (state.boats) {
      for (const vessel of state.vessels) vessel.chosen = vessel.held_s !== null;
      showStatus(state);
      byId("boats").replaceChildren(...state.boats.map(boatRow));
      showVessels(state);
      byId("events").replaceChildren(...state.events.map(([time, text]) => element("li", `${time.toFixed(0)} s: ${text}`)));
      draw(state);
    }
    if (state.ended) return document.querySelectorAll("button").forEach(button => { button.disabled = true; });
  } catch {
    say("seacordon does not answer, so this picture is old. Take the boats out of GUIDED.", true);
  }
  setTimeout(poll, POLL_MS);
}

byId("start").onclick = () => ask("start");
byId("stop").onclick = () => ask("stop");
poll();
