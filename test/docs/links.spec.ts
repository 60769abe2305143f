import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { PAGES } from './pages.js';

const proseOf = (page) => readFileSync(page, 'utf8').replace(/^ *```[^]*?^ *```/gm, '');

/** The anchors that GitHub gives a page's headings. It numbers those that repeat. */
function anchorsOf(page) {
  const names = Array.from(proseOf(page).matchAll(/^#+ (.*)/gm), ([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\p{L}\p{N}_ -]/gu, '')
      .replaceAll(' ', '-'),
  );
  return names.map((name, place) => {
    const earlier = names.slice(0, place).filter((other) => other === name).length;
    return earlier ? `${name}-${earlier}` : name;
  });
}

/** The links and images that stay in the repository, each with the path that it leads to. */
function linksOf(page, text = proseOf(page)) {
  return Array.from(text.matchAll(/\]\((?![a-z]+:)([^)]*)\)/g), ([, written]) => {
    const [file, anchor] = written.split('#');
    return { written, anchor, path: file ? join(dirname(page), file) : page };
  });
}

const leadsSomewhere = ({ path, anchor }) =>
  existsSync(path) && (anchor === undefined || anchorsOf(path).includes(anchor));
const broken = (links) =>
  links.filter((link) => !leadsSomewhere(link)).map(({ written }) => written);

test('a missing file or heading is caught', () => {
  const wrong = ['docs/gone.md', 'gone.png', '#gone', 'docs/internals/architecture.md#gone'];
  const right = ['https://example.com', '#pages', 'docs/internals/architecture.md#glossary'];
  const text = [...wrong, ...right].map((target) => `[text](${target})`).join(' ');
  expect(broken(linksOf('README.md', text))).toEqual(wrong);
});

test.each(PAGES)('every link in %s leads to a file, and to a heading that it has', (page) => {
  expect(broken(linksOf(page))).toEqual([]);
});

test.each(['README.md', 'README.zh-CN.md'])('%s links to every page', (readme) => {
  const linked = linksOf(readme).map(({ path }) => path);
  expect(PAGES.filter((page) => page !== readme && !linked.includes(page))).toEqual([]);
});
