const svgTags = new Set(['svg', 'path', 'line', 'rect']);
const present = (child) => child || child === 0;

// el is the only way that anything gets onto the page. Strings become text nodes, so markup in them stays text.
export function el(tag, {style, ...attributes}, ...children) {
  const [name, ...classes] = tag.split('.');
  const node = svgTags.has(name) ? document.createElementNS('http://www.w3.org/2000/svg', name) : document.createElement(name);
  node.classList.add(...classes.filter(Boolean));
  for (const [key, value] of Object.entries(attributes)) {
    if (present(value)) node.setAttribute(key, value);
  }
  // The content security policy refuses the style attribute, and allows this.
  if (style) node.style.cssText = style;
  node.append(...children.flat(Infinity).filter(present));
  return node;
}

// patch gives a node new children, and keeps each old one that has the same place or key. The keyboard's focus, a
// selection and a screen reader's position all stay that way.
export function patch(parent, children) {
  const old = new Map(identify([...parent.childNodes]));
  const wanted = identify(children.flat(Infinity).filter(present)).map(([identity, fresh]) => {
    const kept = old.get(identity);
    old.delete(identity);
    return kept ? update(kept, fresh) : fresh;
  });
  for (const node of old.values()) remove(node, parent);
  wanted.forEach((node, i) => {
    // Moving a node would take the focus out of it, so the nodes before it make way instead.
    while (node.contains(document.activeElement) && parent.childNodes[i] !== node) parent.childNodes[i].remove();
    if (parent.childNodes[i] !== node) parent.insertBefore(node, parent.childNodes[i] ?? null);
  });
}

// identify pairs each node with what tells it from its siblings.
function identify(nodes) {
  const seen = new Map();
  return nodes.map((node) => {
    const kind = `${node.nodeName} ${node.dataset?.key ?? node.id ?? ''}`;
    seen.set(kind, (seen.get(kind) ?? 0) + 1);
    return [`${kind} ${seen.get(kind)}`, node];
  });
}

function update(node, fresh) {
  if (node.isEqualNode(fresh)) return node;
  if (node.nodeType === Node.TEXT_NODE) {
    node.data = fresh.data;
    return node;
  }
  for (const name of node.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) node.removeAttribute(name);
  }
  for (const {name, value} of fresh.attributes) {
    if (node.getAttribute(name) === value) continue;
    if (name === 'style') node.style.cssText = value;
    else node.setAttribute(name, value);
  }
  patch(node, [...fresh.childNodes]);
  return node;
}

// remove hands the focus, if the node has it, to the section around it, so that the next Tab goes on from there.
function remove(node, parent) {
  if (node.contains(document.activeElement)) parent.closest('[tabindex]')?.focus({preventScroll: true});
  node.remove();
}
