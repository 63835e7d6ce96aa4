// Stands in for the kernel in a saved page: the traits live in a plain object.

document.body.classList.toggle("moml-framed", Boolean(window.frameElement));

/** Undo `packed` in page.py. */
async function unpack({ packed, columns, step }) {
  const text = atob(packed);
  const deflated = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) deflated[i] = text.charCodeAt(i);
  const stream = new Response(deflated).body.pipeThrough(new DecompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
  const count = bytes.length / 4;
  const whole = new Int32Array(count);
  const numbers = new Float32Array(whole.buffer);
  for (let column = 0, at = 0; column < columns; column++) {
    for (let i = column, sum = 0; i < count; i += columns, at++) {
      const change = bytes[at] | (bytes[count + at] << 8) | (bytes[2 * count + at] << 16) | (bytes[3 * count + at] << 24);
      sum = (sum + ((change >>> 1) ^ -(change & 1))) | 0;
      if (step) numbers[i] = sum === LOST ? NaN : sum * step;
      else whole[i] = sum;
    }
  }
  return numbers;
}

async function unpackAll(value) {
  if (value === null || typeof value !== "object") return value;
  if (value.packed) return unpack(value);
  for (const [name, item] of Object.entries(value)) value[name] = await unpackAll(item);
  return value;
}

const traits = await unpackAll(JSON.parse(document.getElementById("moml-state").textContent));
const listeners = new EventTarget();
const model = {
  get: (name) => traits[name],
  set(name, value) {
    if (traits[name] === value) return;
    traits[name] = value;
    listeners.dispatchEvent(new Event(`change:${name}`));
  },
  on: (event, handler) => listeners.addEventListener(event, handler),
  off: (event, handler) => listeners.removeEventListener(event, handler),
  save_changes() {},
};
const host = document.getElementById("moml-host");
window.moml = { model, render, close: render({ model, el: host }) };

if (window.frameElement) {
  const fit = () => (window.frameElement.style.height = `${document.body.offsetHeight + 2}px`);
  new ResizeObserver(() => requestAnimationFrame(fit)).observe(host);
}
