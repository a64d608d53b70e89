"use strict";

// Strings become text nodes, so nothing in the data is ever read as markup.
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter(Boolean));
  return made;
}

// Controls are hidden until now, so that a reader without scripts sees none that do nothing.
for (const control of document.querySelectorAll(".needs-script")) control.hidden = false;

function addCopyButton(block) {
  const code = block.firstElementChild;
  const button = element("button", "", "Copy");
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(code.textContent);
      button.textContent = "Copied";
    } catch {
      // A page served over plain HTTP, as CI artifacts often are, gets no clipboard.
      getSelection().selectAllChildren(code);
      button.textContent = "Selected";
    }
  });
  block.append(button);
  return block;
}

