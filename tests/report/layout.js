// Measures every piece of text that a page shows: whether it is printed over another, cut off, or too faint.
(onPaper) => {
  const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const luminance = (layers) => {
    for (const colour of ["white", ...layers]) {
      canvas.fillStyle = colour;
      canvas.fillRect(0, 0, 1, 1);
    }
    const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data]
      .map((value) => value / 255)
      .map((value) => (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b;
  };
  const surroundings = new Map([[null, { layers: [], frame: null, scrolls: null }]]);
  // An element's backgrounds, the nearest box that would cut its text off, and the nearest that scrolls.
  const around = (element) => {
    if (!surroundings.has(element)) {
      const outer = around(element.parentElement), style = getComputedStyle(element);
      const scrolls = !onPaper && ["auto", "scroll"].includes(style.overflowX);
      const frames = style.overflowX !== "visible" || element.matches(".box");
      const clear = style.backgroundColor === "rgba(0, 0, 0, 0)";
      surroundings.set(element, {
        colour: style.color,
        layers: clear ? outer.layers : [...outer.layers, style.backgroundColor],
        frame: scrolls ? null : frames ? element.getBoundingClientRect() : outer.frame,
        scrolls: scrolls ? element : outer.scrolls,
      });
    }
    return surroundings.get(element);
  };

  const found = { texts: 0, overprinted: [], cut: [], faint: [] }, boxes = new Map(), judged = new Set();
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), range = new Range();
  while (walker.nextNode()) {
    const node = walker.currentNode, text = node.data.trim();
    if (!text || !node.parentElement.checkVisibility()) continue;
    found.texts += 1;
    const { colour, layers, frame, scrolls } = around(node.parentElement);
    if (!judged.has(`${colour} ${layers}`)) {
      judged.add(`${colour} ${layers}`);
      const [dark, light] = [luminance(layers), luminance([...layers, colour])].sort((a, b) => a - b);
      if ((light + 0.05) / (dark + 0.05) < 4.5) found.faint.push(text);
    }
    range.selectNodeContents(node);
    for (const box of range.getClientRects()) {
      if (frame && (box.right > frame.right + 1 || box.left < frame.left - 1)) found.cut.push(text);
      if (!boxes.has(scrolls)) boxes.set(scrolls, []);
      boxes.get(scrolls).push({ box, node, text });
    }
  }
  for (const own of boxes.values()) {
    own.sort((a, b) => a.box.top - b.box.top);
    own.forEach((a, at) => {
      for (let b; (b = own[++at]) && b.box.top < a.box.bottom - 2; ) {
        const shared = Math.min(a.box.right, b.box.right) - Math.max(a.box.left, b.box.left);
        if (shared > 1 && a.node !== b.node) found.overprinted.push([a.text, b.text]);
      }
    });
  }
  found.tooltips = document.querySelectorAll("body [title], svg title").length;
  found.spills = document.documentElement.scrollWidth > innerWidth;
  return found;
}
