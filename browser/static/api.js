// What Python calls. Elements cross the border as ids, which mean nothing in another document.

const documentId = Math.random().toString(36).slice(2);
const ids = new WeakMap();
const elements = new Map();
let issued = 0;

function idOf(el) {
  if (!ids.has(el)) {
    const id = `${documentId}:${++issued}`;
    ids.set(el, id);
    elements.set(id, new WeakRef(el));
    collected.register(el, id);
  }
  return ids.get(el);
}

const collected = new FinalizationRegistry((id) => elements.delete(id));
const recall = (id) => elements.get(id)?.deref() ?? null;
const place = () => location.pathname + (/^#!?\//.test(location.hash) ? location.hash.split("?")[0] : "");

// What tells a field from another that a framework has drawn with the same element.
const signature = (el) => el.getAttribute("name") || bare(squeeze(labelNames(el).find(Boolean) ?? ""));

function describe(el, spec) {
  const about = { id: idOf(el) };
  if (spec.text) about.blocks = blocksOf(el);
  if (spec.acting && inTreacherousForm(el)) about.forced = true;
  if (!spec.field) return about;
  const isField = el.matches(FIELDS) || el.isContentEditable || el.hasAttribute("aria-checked");
  const widget = widgetOf(el);
  const as = spec.as ?? (!spec.acting && el.matches("input[role=combobox]") ? "choice" : null);
  Object.assign(about, {
    type: el.matches(FIELDS) ? el.type : el.isContentEditable ? "rich" : "",
    value: isField || as ? heldBy(el, as) : null,
    signature: signature(el),
    place: place(),
    widget,
    readOnly: !!el.readOnly,
    opensAList: el.matches("[role=combobox], [aria-haspopup=listbox]"),
  });
  if (widget === "select") {
    about.options = [...el.options].map((o) => ({ label: o.label, value: o.value, disabled: o.disabled }));
    about.hidden = standIn(el) !== el;
  }
  if (widget === "sections") about.sections = sectionsOf(el).map((one) => ({ id: idOf(one), part: partOfDate(one), halves: isForHalves(one) }));
  if (widget === "text") about.suggests = !!el.list;
  return about;
}

// The page's own text and the other fields: where a value goes when a form takes it in.
function echoes({ id, value, file }) {
  const wanted = compact(value);
  const others = everything(document, file ? "input" : "input[type=hidden]");
  if (others.some((other) => other !== recall(id) && compact(other.value) === wanted)) return true;
  return compact(textOf(document.body, (el) => el.matches(FIELDS))).includes(wanted);
}

// Playwright's own selectors and its way through shadow roots take a script of its own.
function needsPlaywright(selector) {
  if (/:(is|where)\(/.test(selector)) return true; // these pass over what they cannot read
  try {
    document.querySelector(selector);
  } catch {
    return true;
  }
  return once(hasComponents, document);
}

function look(spec, given) {
  if (spec.anySelector && !given && needsPlaywright(spec.name)) return null;
  const found = find(spec, given);
  if (!spec.rows) return { matches: found.map((el) => describe(el, spec)), pulse: pulse() };
  const rows = rowsOf(found);
  const all = new Set(rows);
  const scrollers = scrollersFor(rows, recall(spec.within) ?? document.documentElement);
  const isWorthReading = hasTheLettersOf(spec.showing ?? "");
  const matches = rows.map((row, i) => {
    if (!isWorthReading(row)) return null;
    const about = describe(found[i], spec);
    about.row = { id: idOf(row), blocks: rowBlocks(row, all), ...placeInList(row) };
    if (spec.columns.length) about.row.columns = columnBlocks(row, spec.columns);
    return about;
  });
  return { matches, scrollers, pulse: pulse() };
}

// A function for Python that takes an element, and answers null if that has gone.
const withElement = (use) => (id) => (recall(id)?.isConnected ? asOneLook(() => use(recall(id))) : null);

// Text crosses the border far quicker than objects do. Old libraries give arrays a `toJSON` of
// their own, so only plain values are left to the JSON that was there before the page's scripts.
const quote = JSON.stringify;
function asJson(value) {
  if (typeof value !== "object" || value === null) return quote(value ?? null);
  if (Array.isArray(value)) return `[${value.map((item) => asJson(item)).join()}]`;
  const keys = Object.keys(value).filter((key) => value[key] !== undefined);
  return `{${keys.map((key) => `${quote(key)}:${asJson(value[key])}`).join()}}`;
}

const api = {
  answer: async (name, argument, given) => asJson(await api[name](argument, given ?? undefined)),

  broken,
  echoes,
  pulse,

  intact: (token) => sealed.token === token && (broken(token, false) ?? true),

  look: (spec, given) => asOneLook(() => look(spec, given)),

  seal(seals) {
    sealed = seals;
  },

  // Sets the guard over the element to act on. False if that has gone.
  setGuard({ id, seals, watch, clicking, typing, secret }) {
    listen();
    let el = id ? recall(id) : null;
    if (id && !el?.isConnected) return false;
    if (clicking) el = standIn(el);
    // A person's choice takes the focus from the last field, and many a page waits for that.
    if (watch.starts.includes("change") && el.localName === "select") el.focus({ preventScroll: true });
    if (typing) noteTyping(el);
    if (secret) el.style.webkitTextSecurity = "disc";
    sealed = seals;
    arm(id, el, watch);
    return true;
  },

  // An element for Playwright: the one under the guard, one `aside` from it, or one that ends it.
  take({ id, underGuard, aside }) {
    aimedAt = null;
    if (underGuard) return raw(guarded(id));
    const el = id ? recall(id) : null;
    if (id && !el?.isConnected) return null;
    if (!aside) guard = null;
    else if (guard) guard.popUpButton = el;
    return raw(el);
  },

  pointOf,
  pressMissed,
  readyToType,
  selectIfReady,

  // The only ground on which an action that failed is made again.
  neverReached(id) {
    const watched = guard?.el && [guard.el, guard.el.control].includes(recall(id));
    return !!watched && !guard.el.isConnected && !guard.reached;
  },

  hindrance({ id, clicking }) {
    const el = recall(id);
    if (!el?.isConnected) return "gone";
    if (disabled(el)) return "disabled";
    if (!clicking || reachable(standIn(el))) return null;
    clickBeside(el);
    return "covered by something else";
  },

  // Whether the guard stopped the action. Once it has, or the action has begun, its work is done.
  veto() {
    const veto = guard && vetoOf(guard);
    if (guard?.begun) guard = null;
    return veto;
  },

  // `leaving` is true to leave the field that has the focus, or the key that is to be pressed in it.
  // `towards` is the element that is about to be clicked.
  async fields({ asked, leaving, towards }) {
    const all = asked.map(({ id }) => recall(id));
    const left = leaving && all.find((el) => el && (leaving === true ? leave(el) : feignLeaving(el, leaving)));
    // A kit may reformat a number or a date only when it next draws.
    if (left && /^[^\p{L}]*\d[^\p{L}]*$/u.test(valueOf(left))) await redrawn();
    else if (left) await null;
    const target = lastTyped && recall(towards);
    if (target?.isConnected && !reachable(standIn(target))) clickBeside(target);
    const states = all.map((el, i) => {
      if (!el?.isConnected) return { place: place() };
      return { ...describe(el, { field: true, acting: true, as: asked[i].as }), shown: shown(standIn(el), true) };
    });
    return { states, pulse: pulse() };
  },

  animationsEnded,
  selectIndex,
  makeRoomAround: withElement(makeRoomAround),
  listedText,
  noteWhatIsShown,
  scrollList,
  forgetWhatWasShown: () => void (shownBefore = null),
  hasAppeared: (value) => everything(document, "*").some((el) => isNew(el) && hasOwnText(el) && shown(el) && textOf(el).includes(value)),
  holdSubmit: (on) => void (holdingSubmit = on),
  leave: withElement(leave),
  choice: withElement(choiceOf),
  list: withElement(describeList),
  radios: withElement(radiosOf),
  surface: (id) => recall(id)?.isConnected && describe(surfaceOf(recall(id)), { acting: true }),
  field: withElement((el) => describe(el, { field: true, acting: true })),
  innerField: withElement((el) => visibleIn(el, TYPEABLE).map((one) => describe(one, { field: true, acting: true }))[0]),
  editable: () => document.body?.isContentEditable ? describe(document.body, { field: true, acting: true }) : api.innerField(idOf(document.documentElement)),
  editor: withElement((cell) => openedEditor(cell) && describe(openedEditor(cell), { field: true, acting: true })),
  calendarMove,
  calendarButton: withElement(calendarButton),
  calendarConfirmation: withElement(calendarConfirmation),

  // The names by which a workflow could ask for an element.
  names(node) {
    const el = safe(node);
    const first = (names) => names.map(squeeze).find(Boolean);
    const kind = el.matches(BUTTONS) ? "button" : el.matches(LINKS) ? "link" : el.matches(CONTROLS) ? "label" : "text";
    const name = kind === "label" ? bare(first(labelNames(el)) ?? "") : kind === "text" ? textOf(el) : first(ownNames(el));
    const all = { [kind]: name, placeholder: el.getAttribute("placeholder"), test_id: el.getAttribute("data-testid") };
    return Object.fromEntries(Object.entries(all).filter(([, value]) => value));
  },

  // The visible text of elements, for the recorder.
  blocks: (_, given) => given.map(safe).map((el) => (shown(el) ? blocksOf(el) : null)),
};

// `document.open()`, which editors use to fill their frames, removes every listener.
function listen() {
  watchPresses();
  watchEvents();
  addEventListener("submit", holdSubmit, true);
  watchActivity();
}

listen();
Object.defineProperty(window, NAME, { value: api });
