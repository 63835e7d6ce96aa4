// The 3D view: a camera, a floor and skeletons, painted back to front on a 2D canvas.

const CAMERA_DISTANCE = 6; // in units of the scene's reach; still.py uses the same camera
const homeCamera = (scene) => ({ yaw: scene.yaw, pitch: scene.pitch, zoom: 1 });

/** A function from a point in mm to [x, y, depth, pixels per mm] in a panel. */
function projector(camera, focus, reach, box) {
  const [cosYaw, sinYaw] = [Math.cos(camera.yaw), Math.sin(camera.yaw)];
  const [cosPitch, sinPitch] = [Math.cos(camera.pitch), Math.sin(camera.pitch)];
  const scale = (camera.zoom * Math.min(0.44 * box.height, 0.62 * box.width)) / reach;
  const distance = CAMERA_DISTANCE * reach;
  return (x, y, z) => {
    [x, y, z] = [x - focus[0], y - focus[1], z - focus[2]];
    const toward = x * sinYaw + z * cosYaw;
    const depth = y * sinPitch + toward * cosPitch;
    const size = depth < 0.9 * distance ? (scale * distance) / (distance - depth) : NaN;
    const [right, up] = [x * cosYaw - z * sinYaw, y * cosPitch - toward * sinPitch];
    return [box.x + box.width / 2 + size * right, box.y + box.height * 0.48 - size * up, depth, size];
  };
}

function projectPose(project, pose, floor) {
  const points = [];
  for (let i = 0; i < pose.length; i += 3) points.push(project(pose[i], floor ?? pose[i + 1], pose[i + 2]));
  return points;
}

const drawable = (point) => Number.isFinite(point[0] + point[1]);

/** Tiles fixed to the world that fade with distance, so travel shows although the camera follows. */
function drawFloor(context, project, scene, focus, theme) {
  const [tile, radius] = [scene.tile, 3 * scene.reach];
  const count = Math.ceil(radius / tile);
  const [column, row] = [Math.floor(focus[0] / tile), Math.floor(focus[2] / tile)];
  Object.assign(context, { fillStyle: theme.muted, strokeStyle: theme.muted, lineWidth: 1 });
  for (let i = column - count; i <= column + count; i++) {
    for (let k = row - count; k <= row + count; k++) {
      const fade = 1 - (Math.hypot((i + 0.5) * tile - focus[0], (k + 0.5) * tile - focus[2]) / radius) ** 2;
      if (fade <= 0) continue;
      context.beginPath();
      for (const [a, b] of [[0, 0], [1, 0], [1, 1], [0, 1]]) {
        const [x, y] = project((i + a) * tile, scene.floor, (k + b) * tile);
        context.lineTo(x, y);
      }
      context.closePath();
      context.globalAlpha = ((i + k) & 1 ? 0.11 : 0.03) * fade * fade;
      context.fill();
      context.globalAlpha = 0.12 * fade * fade;
      context.stroke();
    }
  }
  context.globalAlpha = 1;
}

/** A whole skeleton as one translucent stroke: a shadow, or the last pose seen. */
function drawFaint(context, track, points, color, width, alpha) {
  Object.assign(context, { strokeStyle: color, lineWidth: width, globalAlpha: alpha });
  context.beginPath();
  for (const [parent, child] of track.bones) {
    if (!drawable(points[parent]) || !drawable(points[child])) continue;
    context.moveTo(points[parent][0], points[parent][1]);
    context.lineTo(points[child][0], points[child][1]);
  }
  context.stroke();
  context.globalAlpha = 1;
}

/** Left limbs and the trunk are solid, right limbs hollow, so that colour is free to mean the method. */
function drawSkeleton(context, { track, points, girth }, theme) {
  const color = colorOf(track, theme);
  const hollow = mix(color, theme.paper, 0.8);
  const parts = [];
  track.bones.forEach(([parent, child], bone) => {
    const [a, b] = [points[parent], points[child]];
    if (!drawable(a) || !drawable(b)) return;
    const width = Math.max(1.5, girth * track.girths[bone] * b[3]);
    const paint = () => {
      line(context, a[0], a[1], b[0], b[1], color, width);
      if (track.sides[child] === "right") line(context, a[0], a[1], b[0], b[1], hollow, width - Math.min(3, width / 2));
    };
    parts.push([(a[2] + b[2]) / 2, paint]);
  });
  const joined = new Set(track.bones.filter((bone) => bone.every((joint) => drawable(points[joint]))).flat());
  points.forEach((point, joint) => {
    if (!drawable(point) || (joint !== track.head && joined.has(joint))) return;
    const radius = girth * point[3] * (joint === track.head ? 1.45 : 0.6);
    parts.push([point[2], () => disc(context, point[0], point[1], radius, color)]);
  });
  for (const [, paint] of parts.sort((a, b) => a[0] - b[0])) paint();
}

function drawSideLetters(context, { track, points }, theme) {
  const middle = points.find(drawable)?.[0];
  for (const joint of track.lettered) {
    if (!drawable(points[joint])) continue;
    const [x, y] = points[joint];
    const letter = track.sides[joint] === "left" ? "L" : "R";
    write(context, letter, x + (x < middle ? -14 : 14), y, theme.muted, "center", "600 11px");
  }
}

/** One panel: `figures` are {track, pose}, the first of them solid and thick where it is the truth. */
function drawPanel(context, box, panel, { scene, camera, theme }) {
  const project = projector(camera, panel.focus, scene.reach, box);
  const girth = 0.052 * scene.reach;
  const pixels = girth * project(...panel.focus)[3];
  const figures = panel.figures.map(({ track, pose }) => ({
    track,
    pose,
    points: projectPose(project, pose),
    girth: track.truth || panel.figures.length === 1 ? girth : 0.66 * girth,
  }));
  context.save();
  context.beginPath();
  context.rect(box.x, box.y, box.width, box.height);
  context.clip();
  drawFloor(context, project, scene, panel.focus, theme);
  for (const { track, pose } of figures.slice(0, 1)) {
    drawFaint(context, track, projectPose(project, pose, scene.floor), theme.muted, pixels, 0.22);
  }
  if (panel.seen) {
    drawFaint(context, panel.seen.track, projectPose(project, panel.seen.pose), theme.muted, 0.6 * pixels, 0.25);
  }
  for (const figure of figures) drawSkeleton(context, figure, theme);
  if (figures.length) drawSideLetters(context, figures[0], theme);
  if (panel.title) {
    disc(context, box.x + 16, box.y + 16, 4, colorOf(panel.title, theme));
    write(context, panel.title.label, box.x + 26, box.y + 16.5, theme.ink, "left", "600 14px");
  }
  if (panel.message) write(context, panel.message, box.x + box.width / 2, box.y + box.height - 14, theme.muted, "center", "12px");
  context.restore();
  return figures;
}

/** What each panel holds at this frame. */
function panelsOf({ scene, frame, places, hidden, sideBySide }) {
  const shown = (track) => !hidden.includes(track.label);
  const clips = scene.clips.map((track) => {
    const index = clipFrame(scene, track, frame);
    return { track, pose: poseOf(track, index), focus: track.focus.subarray(3 * index, 3 * index + 3) };
  });
  const lost = (figures) => (figures.some(({ pose }) => pose.every(Number.isNaN)) ? "tracking lost" : "");
  const focus = clips[0].focus;
  const visible = clips.filter(({ track }) => shown(track));
  if (!scene.forecasts.length) {
    if (!sideBySide || !visible.length) return [{ focus, figures: visible, message: lost(visible) }];
    return visible.map((clip) => ({ focus: clip.focus, figures: [clip], title: clip.track, message: lost([clip]) }));
  }
  const panel = (forecasts) => {
    const made = forecasts.filter((track) => places.get(track).covers);
    const predicted = made.map((track) => {
      const { task, horizon } = places.get(track);
      return { track, pose: poseOf(track, task * track.steps + horizon - 1) };
    });
    const newest = made[0]?.newest[places.get(made[0]).task];
    const seen = made.length && shown(LAST_SEEN) && { track: clips[0].track, pose: poseOf(clips[0].track, newest) };
    return { focus, figures: [...visible, ...predicted], seen, message: lost(clips) };
  };
  const forecasts = scene.forecasts.filter(shown);
  if (!sideBySide || !forecasts.length) return [panel(forecasts)];
  return forecasts.map((track) => ({ ...panel([track]), title: track }));
}

const LAST_SEEN = { label: "last pose seen" };

function drawStage(canvas, view) {
  const context = freshContext(canvas);
  const panels = panelsOf(view);
  const rows = canvas.clientWidth / panels.length < 130 && panels.length > 2 ? 2 : 1;
  const columns = Math.ceil(panels.length / rows);
  const [width, height] = [canvas.clientWidth / columns, canvas.clientHeight / rows];
  const figures = panels.flatMap((panel, i) => {
    const box = { x: (i % columns) * width, y: Math.floor(i / columns) * height, width, height };
    if (box.x) line(context, box.x, box.y, box.x, box.y + height, view.theme.rule, 1);
    return drawPanel(context, box, panel, view);
  });
  if (view.pointer) drawJointName(context, figures, view.pointer, view.theme);
}

function drawJointName(context, figures, [x, y], theme) {
  let nearest = { distance: 12 };
  for (const { track, points } of figures) {
    points.forEach((point, joint) => {
      const distance = Math.hypot(point[0] - x, point[1] - y);
      if (distance < nearest.distance) nearest = { distance, point, name: track.names[joint] };
    });
  }
  if (!nearest.point) return;
  [x, y] = nearest.point;
  disc(context, x, y, 5, theme.ink);
  disc(context, x, y, 3, theme.paper);
  Object.assign(context, { font: `12px ${FONT}`, fillStyle: theme.ink });
  context.beginPath();
  context.roundRect(x + 9, y - 27, context.measureText(nearest.name).width + 14, 21, 5);
  context.fill();
  write(context, nearest.name, x + 16, y - 16, theme.paper, "left", "12px");
}
