// Finding elements by the names that a person sees.

const BUTTONS =
  "button, summary, [role=button], input:is([type=submit], [type=button], [type=reset], [type=image])";
const LINKS = "a, area[href], [role=link]";
const CONTROLS = `input:not([type=hidden]), textarea, select, [contenteditable]:not([contenteditable=false]),
  [role=textbox], [role=combobox], [role=checkbox], [role=radio], [role=switch]`;
const DECORATION = /^\*\s*|(\s*([:*：]|\((required|optional)\)))+$/gi;

const bare = (name) => name.replace(DECORATION, "");
const compact = (text) => text.normalize("NFC").replace(/\s+/g, "").toLowerCase();
const isIcon = (el) => el.matches("[aria-hidden=true], svg, [class*=material-icons], [class*=material-symbols]");

function ariaNames(el) {
  const own = el.getAttribute("aria-label") ?? "";
  if (!el.hasAttribute("aria-labelledby")) return [own];
  const labels = referredTo(el, "aria-labelledby");
  const said = (label) => (label === el && own) || label.textContent.trim() || textOf(label);
  // A drawn list is often labelled by its caption and by its own choice.
  const captions = labels.filter((label) => (label === el ? own : !holds(el, label)));
  return [labels.map(said).join(" "), captions.map(said).join(" "), own];
}

// An element answers to its text as written and as drawn (CSS may put it in capitals).
function ownNames(el) {
  const text = textOf(el, isIcon);
  const names = [...ariaNames(el), text, el.innerText ?? ""];
  if (el.localName === "input") names.push(el.value || (el.type === "submit" ? "Submit" : ""));
  if (!text) {
    const picture = el.querySelector("img[alt], [aria-label], [title]");
    for (const node of [el, picture]) {
      for (const name of ["alt", "title", "aria-label"]) names.push(node?.getAttribute(name) ?? "");
    }
  }
  // Arrows and icons that a style sheet adds are no part of a name.
  return [...names, el.textContent];
}

const labelsFor = (el) => (el.id ? [...el.getRootNode().querySelectorAll(`label[for="${CSS.escape(el.id)}"]`)] : []);

function labelNames(el) {
  const names = ariaNames(el);
  for (const label of el.labels ?? labelsFor(el)) {
    const text = textOf(label, (child) => child.matches(CONTROLS) || child.matches("button"));
    // A hint or an error may follow the name inside the label.
    names.push(text, blocksOf(label)[0] ?? "", text ? "" : label.textContent);
  }
  if (names.some(Boolean)) return names;
  // A web component is labelled from outside, and its field is inside.
  const host = el.getRootNode().host;
  return [el.title ?? "", ...(host ? [...labelNames(host), host.getAttribute("label") ?? ""] : [])];
}

// What a person sees and clicks where the real control is hidden: the label of a styled checkbox
// or file input, or the box that is drawn for a select.
function standIn(el) {
  // A list that is not typed into may still keep a field, off the screen, to hold the focus.
  if (el.localName === "input" && el.role === "combobox" && el.checkVisibility({ visibilityProperty: true }) && !shown(el, true)) return parentOf(el);
  if (!/^(checkbox|radio|file|select-.*)$/.test(el.type) || !el.labels || shown(el)) return el;
  if (el.localName === "select") return (!shown(el, true) && drawnFor(el)) || el;
  return [...el.labels].find((label) => shown(label)) ?? el;
}

function withText(name) {
  const wanted = compact(name);
  const found = everything(document, "body *:not(script, style, option), :host *").filter((el) => {
    const raw = el.localName === "input" && el.matches(BUTTONS) ? el.value : el.textContent;
    if (raw.length > 20 * name.length + 2000 || !compact(raw).includes(wanted)) return false;
    return !el.matches("textarea, select");
  });
  return found.filter((el) => el.checkVisibility() || styleOf(el).display === "contents");
}

function innermost(all) {
  const outer = new Set(all.flatMap((el) => [...ancestors(el)].slice(1)));
  return all.filter((el) => !outer.has(el));
}

function outermost(all) {
  const among = new Set(all);
  return all.filter((el) => ![...ancestors(el)].slice(1).some((node) => among.has(node)));
}

const isDrawnBox = (el) => (el.hasAttribute("tabindex") || styleOf(el).cursor === "pointer") && !nearest(el, `${BUTTONS}, ${LINKS}, ${CELLS}`);

// Older pages put a caption beside a field or a value, with nothing to tie the two together.
function besideCaption(name, acting) {
  const captions = withText(name).filter((el) => bare(textOf(el)) === bare(name));
  return innermost(captions).filter((el) => !nearest(el, "label")?.control).flatMap((caption) => {
    while (!caption.nextElementSibling && textOf(parentOf(caption)) === textOf(caption)) {
      caption = parentOf(caption);
      if (caption === document.body) return [];
    }
    let next = safe(caption.nextElementSibling);
    while (next?.localName === "br") next = safe(next.nextElementSibling);
    if (!next || nearest(caption, "thead, [role=columnheader]") || next.localName === "th") return [];
    const controls = next.matches(CONTROLS) ? [next] : inside(next, CONTROLS);
    const unnamed = controls.filter((control) => !control.labels?.length);
    if (!controls.length && acting) return [next, ...inside(next, "*")].filter((el) => el.matches(OPENS_A_LIST) || isDrawnBox(el)).slice(0, 1);
    return controls.length ? unnamed : [next];
  });
}

// The caption may also be bare text: "Date: <input>".
function textBefore(el) {
  const node = el.previousSibling;
  return node?.nodeType === Node.TEXT_NODE ? [node.data] : [];
}

// For each kind of target, ways to find it from the strictest down. The first that finds any wins.
function searches({ kind, name, acting }) {
  const wanted = squeeze(name);
  const named = (selector, names, tidy = (text) => text) => () =>
    everything(document, selector).filter((el) => names(el).some((n) => tidy(squeeze(n)) === tidy(wanted)));
  const labelled = `${CONTROLS}, output, meter, progress`;
  // Working out names is slow, and a long list has thousands of links that are plainly not it.
  const needle = compact(wanted);
  const quickly = (el) => {
    const plain = el.textContent.trim() && !el.children.length && !ariaNames(el).some(Boolean);
    return plain && compact(el.textContent) !== needle ? [] : ownNames(el);
  };
  switch (kind) {
    case "button":
      return [named(BUTTONS, quickly), named("a[class*=btn], a[class*=button]", ownNames)];
    case "link":
      return [named(LINKS, quickly)];
    case "label":
      return [
        named(labelled, labelNames),
        named(labelled, labelNames, bare),
        named("[aria-haspopup]", labelNames, bare),
        () => named("[aria-label], [aria-labelledby]", ariaNames, bare)().filter((el) => !el.matches(HEADINGS)),
        () => besideCaption(wanted, acting),
        named("input:not([type=checkbox], [type=radio], [type=hidden]), select, textarea", textBefore, bare),
        named("fieldset", (el) => [el.querySelector("legend")?.textContent ?? ""], bare),
        // A label may be for a wrapper, or for a hidden field that an editor writes to.
        () => named("label[for]", (el) => [textOf(el)], bare)().flatMap((el) => referredTo(el, "for")),
      ];
    case "placeholder": {
      const names = (el) => ["placeholder", "aria-placeholder", "data-placeholder"].map((a) => el.getAttribute(a) ?? "");
      return [named("[placeholder], [aria-placeholder], [data-placeholder]", names)];
    }
    case "test_id":
      return [named("[data-testid]", (el) => [el.dataset.testid])];
    case "text": {
      const says = (el) => [textOf(el), textOf(el, isIcon), squeeze(el.innerText ?? "")].includes(wanted);
      return [() => innermost(withText(wanted).filter(says))];
    }
    case "css":
      return [() => everything(document, name)];
    default:
      return [];
  }
}

// `given` are the elements that Playwright found, for the kinds of target that it knows best.
function find(spec, given) {
  const scope = spec.within ? recall(spec.within) : document.documentElement;
  const inScope = (el) => (el !== scope || !spec.within) && holds(scope, el);
  const usable = (el) => inScope(el) && shown(standIn(el), !!spec.acting);
  const entering = spec.acting && spec.field && !spec.upload;
  const chosen = (found) => {
    if (entering) found = [...new Set(found.map((el) => controlOf(el, spec.typing)))];
    return spec.acting && !spec.rows ? inFront(found) : found;
  };
  for (const search of given ? [() => given.map(safe)] : searches(spec)) {
    const all = search();
    let found = all.filter((el) => usable(el) && (el.localName !== "select" || standIn(el) === el));
    if (!found.length && spec.upload) found = all.filter((el) => el.type === "file" && holds(scope, el));
    // A hidden field counts only if no other does, and then for what is drawn in its place.
    if (!found.length && spec.field) {
      const replaced = all.map((el) => (el.localName === "select" ? el : entering && el.matches(FIELDS) && editorFor(el)));
      found = replaced.filter((el) => el && usable(el));
    }
    if (found.length) return chosen(found);
  }
  if (spec.kind !== "label" || given) return [];
  // A grid's field has no label but the heading of its column.
  const cells = spec.rows || (entering && spec.narrowed) ? chosen(cellsUnder(spec.name).filter(usable)) : [];
  return spec.rows ? cells : cells.filter((el) => el.matches(CONTROLS));
}

// Of twins, only those count that can be reached: not one behind a modal box, nor a transparent one.
function inFront(found) {
  const tests = [
    (el) => shown(standIn(el)),
    (el) => !nearest(el, "[inert], [aria-hidden=true]"),
    (el) => nearest(el, ":modal, [aria-modal=true]"),
  ];
  for (const test of tests) {
    if (found.length > 1 && found.some(test)) found = found.filter(test);
  }
  return found;
}

const disabled = (el) => el.matches(":disabled") || !!nearest(el, "[aria-disabled=true]");

const firstBoxOf = (el) => [...el.getClientRects()].find((rect) => rect.width && rect.height);
const middleOf = (box) => [box.x + box.width / 2, box.y + box.height / 2];

function isUnderItsMiddle(el) {
  const box = firstBoxOf(el), root = el.getRootNode();
  if (!box) return false;
  let top = safe(root.elementFromPoint(...middleOf(box)));
  // Text that is slotted into a component is reported as the component.
  if (top && top === root.host) top = root.elementsFromPoint(...middleOf(box)).find((one) => one !== root.host);
  return !!top && (holds(el, top) || top.closest("label")?.control === el);
}

// Whether a click would reach the element, once it is scrolled into view.
function reachable(el) {
  if (isUnderItsMiddle(el)) return true;
  el.scrollIntoView({ block: "center", inline: "center", behavior: "instant" });
  return isUnderItsMiddle(el);
}
