// The data behind a viewer, as scene.py sends it. The scripts in this folder are joined into one module by page.py.

const clamp = (value, low, high) => Math.min(high, Math.max(low, value));
const milliseconds = (frames, fps) => `${Math.round((1000 * frames) / fps)} ms`;

/** Numbers arrive as a binary buffer from a kernel, and as base64 in a saved page. */
function floats(data) {
  if (typeof data !== "string") {
    return new Float32Array(data.buffer.slice(data.byteOffset, data.byteOffset + data.byteLength));
  }
  const text = atob(data);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new Float32Array(bytes.buffer);
}

function readScene(sent) {
  const decode = (track) => ({
    ...track,
    ...Object.fromEntries(Object.entries(track.arrays).map(([name, data]) => [name, floats(data)])),
  });
  return { ...sent, clips: sent.clips.map(decode), forecasts: sent.forecasts.map(decode) };
}

const poseOf = (track, index) => track.poses.subarray(index * track.names.length * 3, (index + 1) * track.names.length * 3);
const targetFrame = (forecast, task, horizon) => forecast.newest[task] + forecast.latency[task] + horizon;
const errorOf = (forecast, task, horizon) => forecast.errors[task * forecast.steps + horizon - 1];

/** A clip's own frame at a frame of the scene: clips may differ in frame rate and length. */
function clipFrame(scene, clip, frame) {
  return Math.min(clip.length - 1, Math.floor((frame * clip.fps) / scene.fps + 1e-6));
}

/** The sub-task nearest to predicting `frame` at `horizon`; `covers` says whether it predicts that frame at all. */
function locate(forecast, frame, horizon) {
  let best = 0;
  let least = Infinity;
  for (let task = 0; task < forecast.newest.length; task++) {
    const ahead = frame - targetFrame(forecast, task, 0);
    const cost = 1e6 * Math.abs(ahead - clamp(ahead, 1, forecast.steps)) + Math.abs(ahead - horizon);
    if (cost < least) [best, least] = [task, cost];
  }
  const ahead = frame - targetFrame(forecast, best, 0);
  return { task: best, horizon: clamp(ahead, 1, forecast.steps), covers: ahead >= 1 && ahead <= forecast.steps };
}

function meanError(forecast, horizon) {
  let sum = 0;
  let count = 0;
  for (let task = 0; task < forecast.newest.length; task++) {
    const error = errorOf(forecast, task, horizon);
    if (Number.isFinite(error)) [sum, count] = [sum + error, count + 1];
  }
  return sum / count;
}
