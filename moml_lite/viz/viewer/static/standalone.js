// Stands in for the kernel in a saved page: the traits live in a plain object.

const traits = JSON.parse(document.getElementById("moml-state").textContent);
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
  document.body.classList.add("moml-framed");
  const fit = () => (window.frameElement.style.height = `${host.offsetHeight + 2}px`);
  new ResizeObserver(() => requestAnimationFrame(fit)).observe(host);
}
