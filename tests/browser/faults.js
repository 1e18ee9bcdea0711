// The body of a function of the window's width, which lists the faults of the open page.
const [width] = arguments;
const LEAST_FONT = 11; // CSS pixels
const LEAST_IMAGE_SCALE = 0.5; // 7-point words at 200 dpi are then 10 pixels high
const LONGEST_WHOLE_WORD = 12;

const faults = new Set();
const all = (selector) => [...document.querySelectorAll(selector)];
for (const details of all("details")) details.open = true;

for (const element of all("[data-injected], script")) faults.add(`injected: ${element.tagName}`);
if (document.documentElement.scrollWidth > width) faults.add("sideways: the page scrolls");

for (const link of all("a[href]")) {
  const target = link.getAttribute("href");
  const id = target.startsWith("#") && decodeURIComponent(target.slice(1));
  if (all("[id]").filter((each) => each.id === id).length !== 1) faults.add(`anchor: ${target}`);
}

for (const image of all("img")) {
  const scale = image.getBoundingClientRect().width / image.naturalWidth;
  if (!image.naturalWidth) faults.add(`image: cannot decode ${image.alt}`);
  else if (scale < LEAST_IMAGE_SCALE - 0.001) faults.add(`small: the image ${image.alt}`);
}

const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
while (texts.nextNode()) {
  const [node, element] = [texts.currentNode, texts.currentNode.parentElement];
  if (!node.data.trim() || !element.getClientRects().length) continue;
  const scale = element.getScreenCTM?.().a ?? 1; // words in a drawing shrink with it
  const size = scale * parseFloat(getComputedStyle(element).fontSize);
  if (size < LEAST_FONT) faults.add(`small: ${node.data.trim()}`);
  for (const word of node.data.matchAll(/(?<!\S)\w+(?:\.\d+)?(?!\S)/g)) {
    const range = new Range();
    range.setStart(node, word.index);
    range.setEnd(node, word.index + word[0].length);
    const isBroken = range.getClientRects().length > 1;
    if (isBroken && word[0].length <= LONGEST_WHOLE_WORD) faults.add(`broken: ${word[0]}`);
  }
}
return [...faults];
