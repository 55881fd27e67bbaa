// The last look. Python decides that the page is right, and *seals* what it relied on. At the
// moment of the click or key, before the page's own handlers run, the seals are tried again; if one
// is broken the event goes no further. The page cannot change between that look and the event.

const GUARDED = ["pointerdown", "mousedown", "pointerup", "mouseup", "click", "dblclick", "contextmenu", "keydown", "keyup", "beforeinput", "input", "change"];
const DECISIVE = ["click", "contextmenu", "keydown", "beforeinput", "input"];
let sealed = { token: null, seals: [] };
let guard = null;

// A page may draw the same thing anew, so a plain target is looked for again.
function current({ id, spec }) {
  const el = recall(id);
  if (shown(el, true) || !spec) return el?.isConnected ? el : null;
  try {
    const found = find(spec);
    return found.length === 1 ? found[0] : null;
  } catch {
    return null; // a selector that only Playwright can read
  }
}

// What the page shows instead, if the seal is broken. A `lenient` look passes what has gone.
function breach(seal, lenient) {
  if (seal.url) return lenient || location.href === seal.url ? null : [location.href];
  const el = current(seal);
  if (seal.value !== undefined) {
    if (!el) return lenient || seal.loose ? null : [];
    return lenient || heldBy(el, seal.as) === seal.value ? null : [heldBy(el, seal.as)];
  }
  if (!shown(el, !!seal.holds)) return lenient ? null : [];
  const blocks = seal.holds ? rowBlocks(el) : blocksOf(el);
  if (seal.holds && !piecesOf(el).some((piece) => holds(piece, recall(seal.holds))) && !lenient) return blocks;
  const intact = seal.whole
    ? blocks.join(" ") === seal.blocks.join(" ")
    : seal.blocks.every((block) => blocks.includes(block));
  return intact ? null : blocks;
}

function broken(token, lenient) {
  if (sealed.token !== token) return undefined;
  for (const seal of sealed.seals) {
    const seen = breach(seal, lenient);
    if (seen) return { seal: seal.number, seen };
  }
  return null;
}

// One answer from each frame that has seals and that this frame may look into.
function answers(token, lenient, view = window.top) {
  const found = [];
  try {
    const answer = view[NAME]?.broken(token, lenient);
    if (answer !== undefined) found.push(answer);
  } catch {
    // A frame of another origin: Python looks at it just before the action.
  }
  for (let i = 0; i < view.length; i++) found.push(...answers(token, lenient, view[i]));
  return found;
}

function stop(event) {
  event.preventDefault();
  event.stopImmediatePropagation();
}

// The target has gone, and an event lands on whatever took its place. One click is stopped, so that
// it can safely be made again. Anything else may have had an effect.
function onMiss(event) {
  const press = event.type === "pointerdown";
  if (press) guard.missed = guard.starts.includes("click") && guard.missed === undefined;
  if (!guard.missed || !(event instanceof MouseEvent)) guard.reached = true;
  // Playwright listens beside us, and must see the press to learn that it missed.
  else if (press) event.stopPropagation();
  else stop(event);
}

function onGuardedEvent(event) {
  if (!guard || guard.passed) return;
  const path = event.composedPath().map(safe);
  if (!guard.begun && path.includes(guard.popUpButton)) return;
  if (!guard.begun && event.isTrusted && guard.el && !guard.el.isConnected) return onMiss(event);
  const onTarget = !guard.el || path.includes(guard.el);
  guard.reached ||= onTarget;
  // A forced click is made with no check of Playwright's on where it lands.
  const astray = guard.forced && !onTarget && event.isTrusted && event.type === "pointerdown";
  if (astray) Object.assign(guard, { begun: true, veto: { seal: null, seen: [] } });
  if (!guard.begun && (!onTarget || !guard.starts.includes(event.type))) return;
  if (!guard.begun) guard.top = guard.el?.getBoundingClientRect().top;
  guard.begun = true;
  // Many a list takes its option at the press, and has closed before the click.
  guard.passed = !guard.veto && sealed.seals.some((seal) => seal.option) && !shown(guard.el, true);
  if (!guard.judging || guard.passed) return;
  if (!guard.veto) {
    const all = answers(guard.token, guard.lenient);
    const frameGone = all.length < guard.frames && !guard.lenient;
    const strayed = !onTarget && event.type === "click";
    guard.veto = all.find(Boolean) ?? (frameGone || strayed ? { seal: null, seen: [] } : null);
  }
  if (guard.veto) {
    stop(event);
  } else if (DECISIVE.includes(event.type) && !/^(Control|Shift|Alt|Meta)$/.test(event.key)) {
    guard.passed = onTarget;
  }
}

// A target that moves while the mouse button is down gets no click at all.
function vetoOf({ veto, begun, passed, missed, el, top }) {
  const lost = begun && !passed && shown(el, true) && el.getBoundingClientRect().top !== top;
  return veto ?? (lost || missed ? { seal: null, seen: [] } : null);
}

function watchEvents() {
  for (const type of GUARDED) addEventListener(type, onGuardedEvent, true);
}

// With no seals to try, the guard is not `judging`. It only notes whether the page was reached.
function arm(id, el, { token, lenient, starts, judging, forced }) {
  guard = { id, el, token, lenient, starts, judging, forced, frames: judging ? answers(token, true).length : 0 };
}
