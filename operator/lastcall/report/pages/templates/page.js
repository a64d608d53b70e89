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

