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
  const ids = el.getAttribute("aria-labelledby")?.split(/\s+/) ?? [];
  const labels = ids.map((id) => el.getRootNode().getElementById(id)?.textContent ?? "");
  return [labels.join(" "), el.getAttribute("aria-label") ?? ""];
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

function labelNames(el) {
  const names = ariaNames(el);
  for (const label of el.labels ?? []) {
    const text = textOf(label, (child) => child.matches(CONTROLS) || child.matches("button"));
    // A hint or an error may follow the name inside the label.
    names.push(text, blocksOf(label)[0] ?? "", text ? "" : label.textContent);
  }
  return names.some(Boolean) ? names : [el.title ?? ""];
}

// A styled checkbox or file input hides the real one, and its label is what a person clicks.
function standIn(el) {
  if (!/^(checkbox|radio|file)$/.test(el.type) || shown(el)) return el;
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

const innermost = (all) => all.filter((el) => !all.some((other) => other !== el && el.contains(other)));

// Older pages put a caption beside a field or a value, with nothing to tie the two together.
function besideCaption(name, acting) {
  const captions = withText(name).filter((el) => bare(textOf(el)) === bare(name) && !el.control);
  return innermost(captions).flatMap((caption) => {
    while (!caption.nextElementSibling && textOf(caption.parentElement) === textOf(caption)) {
      caption = caption.parentElement;
      if (caption === document.body) return [];
    }
    let next = caption.nextElementSibling;
    while (next?.localName === "br") next = next.nextElementSibling;
    if (!next || caption.closest("thead") || next.localName === "th") return [];
    const controls = next.matches(CONTROLS) ? [next] : [...next.querySelectorAll(CONTROLS)];
    const unnamed = controls.filter((control) => !control.labels?.length);
    return controls.length || acting ? unnamed : [next];
  });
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
        named("[aria-label], [aria-labelledby]", ariaNames, bare),
        () => besideCaption(wanted, acting),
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
  const usable = (el) =>
    (el !== scope || !spec.within) &&
    holds(scope, el) &&
    (spec.acting ? shown(standIn(el), true) : shown(standIn(el)));
  for (const search of given ? [() => given] : searches(spec)) {
    const all = search();
    let found = all.filter(usable);
    if (!found.length && spec.upload) found = all.filter((el) => el.type === "file" && holds(scope, el));
    if (found.length) return spec.acting && !spec.rows ? inFront(found) : found;
  }
  return [];
}

// Of twins, only those count that can be reached: not one behind a modal box, nor a transparent one.
function inFront(found) {
  const tests = [
    (el) => shown(standIn(el)),
    (el) => !el.closest("[inert], [aria-hidden=true]"),
    (el) => el.closest(":modal, [aria-modal=true]"),
  ];
  for (const test of tests) {
    if (found.length > 1 && found.some(test)) found = found.filter(test);
  }
  return found;
}

const disabled = (el) => el.matches(":disabled") || !!el.closest("[aria-disabled=true]");

// Whether a click would reach the element, once it is scrolled into view.
function reachable(el) {
  const hit = () => {
    const box = [...el.getClientRects()].find((rect) => rect.width && rect.height);
    if (!box) return false;
    const top = el.getRootNode().elementFromPoint(box.x + box.width / 2, box.y + box.height / 2);
    return !!top && (holds(el, top) || top.closest("label")?.control === el);
  };
  if (hit()) return true;
  el.scrollIntoView({ block: "center", inline: "center", behavior: "instant" });
  return hit();
}
