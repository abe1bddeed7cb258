// A button that acts only after being held, by finger, mouse or key.

const HOLD_MS = 1000;

export function onHold(button, action) {
  let timer;
  const release = () => {
    clearTimeout(timer);
    button.classList.remove("held");
  };
  const press = () => {
    release();
    button.classList.add("held");
    timer = setTimeout(() => {
      release();
      if (!button.disabled) action();
    }, HOLD_MS);
  };
  button.style.setProperty("--hold", `${HOLD_MS}ms`);
  button.onpointerdown = (event) => {
    if (event.button !== 0 || button.disabled) return;
    button.releasePointerCapture(event.pointerId); // so that a finger that slides off lets go
    press();
  };
  button.onkeydown = (event) => void (!event.repeat && [" ", "Enter"].includes(event.key) && press());
  button.onpointerup = button.onpointerleave = button.onpointercancel = button.onkeyup = button.onblur = release;
  button.oncontextmenu = (event) => event.preventDefault();
}
