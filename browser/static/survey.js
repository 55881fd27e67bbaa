// What a page offers, for finding a target again after a release. See survey.py.

const ACTIONS = `${BUTTONS}, ${LINKS}, [role=menuitem], [role=tab], [onclick]`;
const NOTICES = "dialog[open], [role=dialog], [role=alertdialog], [aria-modal=true]";
const MARKS = ["id", "name", "type", "href", "formaction", "onclick", "placeholder", "data-testid", "role"];
const POINTERS = ["aria-controls", "popovertarget", "commandfor", "href", "data-target", "data-bs-target"];
const OPENERS = "summary, [role=tab], [aria-expanded], [aria-haspopup], [aria-controls], [popovertarget]";

function sortOf(el) {
  if (el.matches("[type=radio], [role=radio], [type=checkbox], [role=checkbox], [role=switch]")) return "box";
  if (el.matches("[type=file]")) return "file";
  return el.matches(CONTROLS) && !el.matches(BUTTONS) ? "field" : "action";
}

const nameOf = ({ button, link, label, text, placeholder }) => (button ?? link ?? label ?? text ?? placeholder ?? "").slice(0, 200);

// The words that stand with a control, such as the sentence above "Continue".
function wordsAround(el) {
  const own = squeeze(el.textContent).length;
  for (const node of ancestors(el)) {
    const words = squeeze(node.innerText ?? "");
    if (words.length > own + 25) return words.length < 800 && !node.querySelector("textarea, select, [type=text]") ? words : "";
  }
  return "";
}

// The outermost part of the page that is put away with this element in it.
function hiddenPart(el) {
  const parts = [];
  for (const node of ancestors(el)) {
    if (shown(node, true)) return { parts, within: node };
    parts.push(node);
  }
  return { parts };
}

// Whether a control is likely to be what shows a hidden element.
function mayShow(opener, { parts, within }) {
  const outer = parts.at(-1);
  if (opener.localName === "summary") return parentOf(opener) === within;
  const pointsAt = POINTERS.flatMap((name) => opener.getAttribute(name)?.replace(/^#/, "").split(/\s+/) ?? []);
  if (parts.some((part) => part.id && pointsAt.includes(part.id))) return true;
  if (parts.some((part) => opener.id && part.getAttribute("aria-labelledby") === opener.id)) return true;
  // A heading or a split button before it may open it. The links of a whole table do not.
  const before = outer?.previousElementSibling && safe(outer.previousElementSibling);
  return !!before && holds(before, opener) && before.querySelectorAll(ACTIONS).length <= 2;
}

function looksOf(el, deep) {
  const names = api.names(el);
  const box = boxOf(standIn(el));
  const sort = sortOf(el);
  const marks = Object.fromEntries(MARKS.map((name) => [name, el.getAttribute(name) ?? ""]));
  if (sort !== "field" && el.matches("input, button")) marks.value = el.getAttribute("value") ?? "";
  const form = safe(el.form) ?? nearest(el, "form");
  const group = nearest(el, "fieldset, section, details, [role=tabpanel], [role=group]");
  return {
    id: idOf(el),
    sort,
    tag: el.localName,
    names,
    name: nameOf(names),
    marks,
    classes: [...el.classList],
    form: form ? `${form.getAttribute("method")} ${form.getAttribute("action")}` : "",
    heading: squeeze(group?.querySelector("legend, summary, h1, h2, h3, h4")?.textContent ?? ""),
    box: [box.x, box.y, box.width, box.height].map(Math.round),
    place: [box.x + scrollX, box.y + scrollY].map(Math.round),
    shown: shown(standIn(el), true),
    required: el.matches(":required, [aria-required=true]"),
    submits: !!form && el.matches("button:not([type=button], [type=reset]), [type=submit], [type=image]"),
    opens: el.matches(OPENERS) && !el.matches("[aria-selected=true], [aria-expanded=true], details[open] > summary"),
    options: el.localName === "select" ? [...el.options].slice(0, 200).map((o) => [o.label, o.value]) : [],
    around: deep && sort === "action" ? wordsAround(el) : "",
  };
}

// `id` is the element to look around. With `deep`, it is worked out what may show each hidden one.
function survey({ id, most, deep }) {
  const centre = id && recall(id);
  const all = everything(document, `${ACTIONS}, ${CONTROLS}`);
  let at = centre ? all.indexOf(centre) : 0;
  if (at < 0) at = all.push(centre) - 1;
  const from = Math.max(0, Math.min(at - most / 2, all.length - most));
  // On a long page, links make way for the fields and buttons.
  const near = all.filter((el, i) => (i >= from && i < from + most) || (!centre && !el.matches(LINKS))).slice(0, 2 * most);
  const controls = near.map((el) => looksOf(el, deep));
  const actions = deep ? near.filter((_, i) => controls[i].shown && controls[i].sort === "action") : [];
  near.forEach((el, i) => {
    const part = deep && !controls[i].shown && hiddenPart(el);
    controls[i].behind = part ? actions.filter((opener) => mayShow(opener, part)).map(idOf) : [];
  });
  const notices = everything(document, NOTICES).filter((el) => shown(el));
  return {
    controls,
    notices: notices.map((el) => ({ words: textOf(el).slice(0, 300), holds: near.filter((one) => holds(el, one)).map(idOf) })),
  };
}

// The shortest selector that fits this element alone, by way of what it stands in if need be.
function selectorOf(el) {
  const root = el.getRootNode(), tag = el.localName, testId = el.getAttribute("data-testid");
  const own = [el.id && `#${CSS.escape(el.id)}`, testId && `[data-testid=${JSON.stringify(testId)}]`, tag];
  own.push(...[...el.classList].map((name) => `${tag}.${CSS.escape(name)}`));
  const alone = (selector) => selector && root.querySelectorAll(selector).length === 1;
  if (own.some(alone) || !el.parentElement) return own.find(alone) ?? tag;
  const below = `${selectorOf(safe(el.parentElement))} > ${tag}`;
  return alone(below) ? below : `${below}:nth-child(${[...el.parentElement.children].indexOf(el) + 1})`;
}

function showing(values) {
  const has = (words) => values.every((value) => squeeze(words).includes(squeeze(value)));
  const all = everything(document, values.length ? "body *" : "h1, h2, [role=heading]");
  const fitting = all.filter((el) => !el.matches(CONTROLS) && has(el.textContent) && shown(el) && has(textOf(el)));
  return fitting.filter((el) => !fitting.some((other) => other !== el && holds(el, other))).slice(0, 8).map(selectorOf);
}

Object.assign(api, {
  showing: (values) => asOneLook(() => showing(values)),

  survey: (asked) => asOneLook(() => survey(asked)),

  inView({ id, ids }) {
    if (!recall(id)?.isConnected) return {};
    asOneLook(() => standIn(recall(id))).scrollIntoView({ block: "nearest", inline: "nearest", behavior: "instant" });
    const boxes = asOneLook(() => ids.filter((one) => recall(one)?.isConnected).map((one) => [one, boxOf(standIn(recall(one)))]));
    const seen = boxes.filter(([one, box]) => one === id || (box.top >= 0 && box.bottom <= innerHeight && box.left >= 0 && box.right <= innerWidth));
    return Object.fromEntries(seen.map(([one, box]) => [one, [box.x, box.y, box.width, box.height].map(Math.round)]));
  },
});
