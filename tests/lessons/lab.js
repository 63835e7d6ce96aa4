// Runs in the JupyterLab page: records the kernel's errors and unanswered widget messages, and describes outputs.
() => {
  const kernel = jupyterapp.shell.currentWidget.sessionContext.session.kernel;
  const waiting = new Map();
  const frames = () => new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn)));
  const watch = (window.watch = { errors: [], answerMs: 0 });

  kernel.anyMessage.connect((_, { direction, msg: { header, parent_header: parent, content } }) => {
    if (direction === "send" && header.msg_type === "comm_msg") waiting.set(header.msg_id, performance.now());
    if (content.execution_state === "idle" && waiting.has(parent.msg_id)) {
      watch.answerMs = Math.max(watch.answerMs, performance.now() - waiting.get(parent.msg_id));
      waiting.delete(parent.msg_id);
    }
    if (header.msg_type === "error") watch.errors.push(`${content.ename}: ${content.evalue}`);
    if (content.name === "stderr" && content.text.includes("Traceback")) watch.errors.push(content.text);
  });

  watch.settled = async () => {
    do await new Promise((later) => setTimeout(later, 50)).then(frames);
    while (waiting.size || document.querySelector(".moml-busy")); // the playground answers in the background
    await frames();
  };

  /** The text and pictures of an output area, less the controls, their readouts and any timings. */
  watch.shown = (area) => {
    const copy = area.cloneNode(true);
    for (const control of copy.querySelectorAll("[data-control], .moml-working")) control.remove();
    const pictures = [...area.querySelectorAll("img, canvas")].map((each) => each.src ?? each.toDataURL());
    const lines = [...copy.querySelectorAll("path")].map((path) => path.getAttribute("d"));
    let hash = 0;
    for (const text of [copy.textContent, ...pictures, ...lines].map(String))
      for (let i = 0; i < text.length; i++) hash = (hash * 31 + text.charCodeAt(i)) | 0;
    return hash;
  };
}
