// Previous and Next. The page's number is in the address.

import { go, pageNumber } from "./address.js";
import { number } from "./elements.js";

const PAGE_SIZE = 50;

export const paging = () => [
  ["limit", PAGE_SIZE],
  ["offset", (pageNumber() - 1) * PAGE_SIZE],
];

const toPage = (page, options) => go({ page: page > 1 ? [page] : [] }, options);

// Gives the function to call once `list` has been filled.
export function pagerOf(section, list) {
  const pager = section.querySelector(".pager");
  const [range, previous, next] = pager.children;
  let isTurning = false;
  for (const [button, step] of [
    [previous, -1],
    [next, 1],
  ]) {
    button.addEventListener("click", () => {
      isTurning = true;
      toPage(pageNumber() + step);
    });
  }
  return (total) => {
    const [page, pages] = [pageNumber(), Math.max(1, Math.ceil(total / PAGE_SIZE))];
    if (page > pages) queueMicrotask(() => toPage(pages, { replace: true }));
    const [first, last] = [(page - 1) * PAGE_SIZE + 1, Math.min(page * PAGE_SIZE, total)];
    range.textContent = `${number(first)}–${number(last)} of ${number(total)}`;
    [pager.hidden, previous.disabled, next.disabled] = [!total, page === 1, page >= pages];
    if (isTurning) {
      section.scrollIntoView();
      list.querySelector("a")?.focus({ preventScroll: true });
    }
    isTurning = false;
  };
}
