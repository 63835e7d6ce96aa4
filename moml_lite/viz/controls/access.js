// Mends two things in the controls beside this widget. ipywidgets draws a slider's label but does not attach it to the
// handle, so a screen reader finds no name. And JupyterLab takes a menu's arrow keys to move between cells.

const keepArrows = (event) => event.key.startsWith("Arrow") && event.stopPropagation();

function render({ el }) {
  const mend = () => {
    const explorer = el.closest(".moml-explorer");
    if (!explorer) return;
    explorer.addEventListener("keydown", keepArrows);
    changes.observe(explorer, { childList: true, subtree: true }); // a slider may be drawn after this widget
    for (const handle of explorer.querySelectorAll(".noUi-handle"))
      handle.ariaLabel = handle.closest(".widget-slider").querySelector("label").textContent;
  };
  const [arrival, changes] = [new ResizeObserver(mend), new MutationObserver(mend)];
  arrival.observe(el);
  return () => [arrival, changes].forEach((observer) => observer.disconnect());
}

export default { render };
