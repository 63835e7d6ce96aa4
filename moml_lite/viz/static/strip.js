// The sub-task under the cursor, magnified to one cell a frame: seen, not yet arrived, predicted.

class Strip {
  /** `pick(forecast, horizon)` is called when a predicted cell is pressed or dragged over. */
  constructor(pick) {
    this.node = element("div", "moml-strips");
    this.pick = pick;
  }

  /** Methods that share their sub-tasks share a row. */
  build(forecasts) {
    const schedules = new Map();
    for (const track of forecasts) {
      const key = `${track.past} ${track.steps} ${track.newest} ${track.latency}`;
      schedules.set(key, [...(schedules.get(key) ?? []), track]);
    }
    this.rows = [...schedules.values()].map((tracks) => {
      const node = element("div", "moml-strip");
      const row = { track: tracks[0], node, name: schedules.size > 1 ? tracks.map((t) => t.label).join(", ") : "" };
      onDrag(node, (x) => {
        const box = row.predicted.getBoundingClientRect();
        const share = (x + node.getBoundingClientRect().left - box.left) / box.width;
        this.pick(row.track, clamp(Math.ceil(share * row.track.steps), 1, row.track.steps));
      });
      return row;
    });
    this.node.replaceChildren(...this.rows.map((row) => row.node));
  }

  draw({ scene, places }) {
    for (const row of this.rows) {
      const place = places.get(row.track);
      const latency = row.track.latency[place.task];
      if (row.latency !== latency) this.fill(row, latency, scene.fps);
      row.node.classList.toggle("moml-idle", !place.covers);
      [...row.predicted.children].forEach((cell, i) => {
        cell.className = place.covers && i + 1 === place.horizon ? "moml-shown" : "";
      });
    }
  }

  fill(row, latency, fps) {
    const part = (kind, words, count) => {
      const cells = element("div", "moml-cells", {}, ...Array.from({ length: count }, () => element("i")));
      const label = `${words} · ${milliseconds(count, fps)}`;
      const node = element("div", `moml-part moml-${kind}`, { title: label }, cells, element("span", "", {}, label));
      node.style.flexGrow = count;
      return node;
    };
    const predicted = part("predicted", row.name ? `predicted by ${row.name}` : "predicted", row.track.steps);
    const gap = latency ? [part("gap", "not arrived", latency)] : [];
    row.node.replaceChildren(part("seen", "seen", row.track.past), ...gap, predicted);
    Object.assign(row, { latency, predicted: predicted.firstChild });
  }
}
