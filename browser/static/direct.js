// A gesture on an element that is plainly ready for it. Each answers null or false for any other,
// with nothing done, and Playwright then takes over. See direct.py.

const TYPED_INTO = /^(textarea|text|search|email|tel|url|password)$/;
let aimedAt = null;

// The element under the guard, if that was set for this id. For a click it may be a stand-in.
const guarded = (id) => (guard?.id === id && guard.el?.isConnected ? guard.el : null);

async function pointOf(id) {
  const el = guarded(id);
  if (!el || !reachable(el)) return null;
  const before = firstBoxOf(el);
  await nextFrame();
  const now = firstBoxOf(el);
  const isStill = before && now && ["x", "y", "width", "height"].every((side) => before[side] === now[side]);
  const movesIt = ({ playState, effect }) => playState === "running" && holds(safe(effect?.target), el);
  if (!isStill || document.getAnimations().some(movesIt)) return null;
  if (el !== guarded(id) || disabled(el) || !isUnderItsMiddle(el)) return null;
  aimedAt = { el };
  return middleOf(now);
}

// Something may get in the way between that look and the press. The page then gets none of the click.
function onPress(event) {
  if (!aimedAt || !event.isTrusted) return;
  aimedAt.missed ??= !event.composedPath().map(safe).includes(aimedAt.el);
  if (aimedAt.missed) stop(event);
}

function watchPresses() {
  for (const type of ["pointerdown", "mousedown", "pointerup", "mouseup", "click"]) addEventListener(type, onPress, true);
}

function pressMissed() {
  const missed = aimedAt?.missed === true;
  aimedAt = null;
  return missed;
}

// What takes the focus is shown, and is neither disabled nor inert.
const isReady = (el) => el === focused() && !disabled(el) && shown(el);

function readyToType(id) {
  const el = guarded(id);
  if (!el || !TYPED_INTO.test(el.type) || el.readOnly || el.ariaReadOnly === "true" || disabled(el)) return false;
  el.select();
  el.focus();
  return isReady(el);
}

function selectIfReady({ id, index }) {
  const el = guarded(id);
  const may = !!el && isReady(el) && el.options[index]?.matches(":disabled") === false;
  if (may) selectIndex({ id, index });
  return may;
}
