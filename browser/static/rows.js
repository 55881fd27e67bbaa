// Which row of a table, item of a list or card an element belongs to. A row that is taken too
// small causes a halt, and one taken too large could lend a neighbour's name: so, when in doubt, small.

const TABLE_ROWS = "tr, [role=row]";
const ROWS = `${TABLE_ROWS}, li, article, [role=listitem], [role=article], [role=option], [role=treeitem]`;
const CELLS = "td, th, [role=cell], [role=gridcell], [role=rowheader], [role=columnheader]";
const TABLES = "table, [role=table], [role=grid], [role=treegrid]";
const NEVER_A_ROW = "body, main, dialog, [role=main], [role=dialog]";
const CARD = /(^|[-_])(card|tile|result|record)$/i;
const LINE = /(^|[-_])(row|item|entry)$/i;

const hasClass = (el, pattern) => [...el.classList].some((name) => pattern.test(name));
const isAction = (el) => el.matches(`${BUTTONS}, ${LINKS}, label`);
const kindOf = (el) => `${el?.localName}.${el?.classList[0] ?? ""}`;

// Whether a sibling looks like another record of the same list, rather than a cell of this one.
function hasPeer(el, counts) {
  const top = el.getBoundingClientRect().top;
  for (const other of parentOf(el)?.children ?? []) {
    if (other === el || other.localName !== el.localName) continue;
    if (counts.has(other)) return true;
    if (kindOf(other) !== kindOf(el) || el.localName === "p" || !textOf(other)) continue;
    const sameInside = el.children.length > 1 && kindOf(other.firstElementChild) === kindOf(el.firstElementChild);
    if (sameInside || Math.abs(other.getBoundingClientRect().top - top) >= el.offsetHeight) return true;
  }
  return false;
}

// `counts` says how many of the elements that were found each ancestor holds.
function rowOf(el, counts) {
  if (el.matches(ROWS)) return el;
  let item, line, first, widest;
  for (const node of ancestors(el)) {
    if (node.matches(NEVER_A_ROW)) break;
    if (node.matches(TABLE_ROWS)) {
      // A table that only lays out a row's buttons is not the row.
      const outer = parentOf(node)?.closest(TABLE_ROWS);
      if (outer && counts.get(outer) === 1 && !textOf(node, isAction)) continue;
      return counts.get(node) > 1 && widest && hasPeer(widest, counts) && !widest.matches(CELLS) ? widest : node;
    }
    const cell = node.matches(CELLS);
    const speaks = !cell && (node === el ? !isAction(el) && blocksOf(el).length > 1 : !!textOf(node, isAction));
    if (node.matches(ROWS)) {
      // Nor is an item of a menu of actions, if there is a row around the menu.
      if (speaks) return node;
      item ??= node;
    } else if (counts.get(node) > 1) {
      if (!cell) break;
    } else if (speaks) {
      if (hasClass(node, CARD) || hasPeer(node, counts)) return node;
      if (hasClass(node, LINE)) line ??= node;
      first ??= node;
    }
    if (counts.get(node) === 1) widest = node;
  }
  if (item) return item;
  return line ?? (widest && hasPeer(widest, counts) ? widest : (first ?? el));
}

function rowsOf(found) {
  const counts = new Map();
  for (const el of found) for (const node of ancestors(el)) counts.set(node, (counts.get(node) ?? 0) + 1);
  return found.map((el) => rowOf(standIn(el), counts));
}

// A row's own text: not that of other records that are listed inside it.
function rowBlocks(row, otherRows = new Set()) {
  const inner = (el) =>
    el.matches("[role=treeitem]") ||
    (el.matches(TABLES) && row.matches(TABLE_ROWS) && el.querySelectorAll(TABLE_ROWS).length > 1);
  return blocksOf(row, (el) => otherRows.has(el) || inner(el));
}

// The text of a row under each of the named headings, by where both are drawn.
function columnBlocks(row, names) {
  let headings = [];
  for (const node of ancestors(row)) {
    headings = [...node.querySelectorAll("th, thead td, [role=columnheader]")].filter((h) => !row.contains(h));
    if (headings.length) break;
  }
  const cells = [...row.querySelectorAll(CELLS)].filter((cell) => parentOf(cell).closest(TABLE_ROWS) === row);
  return names.map((name) => {
    const named = headings.filter((h) => ownNames(h).some((text) => bare(squeeze(text)) === bare(squeeze(name))));
    const visible = named.filter((heading) => shown(heading));
    if (!visible.length) return null;
    const { left, right } = visible[0].getBoundingClientRect();
    return cells.flatMap((cell) => {
      const box = cell.getBoundingClientRect();
      const middle = (box.left + box.right) / 2;
      return middle > left && middle < right ? blocksOf(cell) : [];
    });
  });
}
