// Mends the controls beside this widget. ipywidgets draws a slider's label and value but attaches neither to the handle,
// so a screen reader finds no name, and a position for a value. It is not told of a disabled slider or a new status
// either. And JupyterLab takes a menu's arrow keys to move between cells.

const keepArrows = (event) => event.key.startsWith("Arrow") && event.stopPropagation();

function render({ el }) {
  const mend = () => {
    const explorer = el.closest(".moml-explorer");
    if (!explorer) return;
    explorer.addEventListener("keydown", keepArrows);
    // A slider may be drawn after this widget.
    changes.observe(explorer, { childList: true, subtree: true, attributeFilter: ["disabled"] });
    for (const handle of explorer.querySelectorAll(".noUi-handle")) {
      const slider = handle.closest(".widget-slider");
      handle.ariaLabel = slider.querySelector("label").textContent;
      handle.ariaValueText = slider.querySelector(".widget-readout").textContent;
      handle.ariaDisabled = handle.closest("[disabled]") !== null;
    }
    for (const news of explorer.querySelectorAll(".moml-working, .moml-outcome > .widget-html")) news.role = "status";
  };
  const [arrival, changes] = [new ResizeObserver(mend), new MutationObserver(mend)];
  arrival.observe(el);
  return () => [arrival, changes].forEach((observer) => observer.disconnect());
}

export default { render };
