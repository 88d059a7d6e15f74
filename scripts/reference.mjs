// Writes the pages of arguments in docs/reference/ from the source's JSDoc.
import { writeFileSync } from "node:fs";
import { PAGES, renderPage } from "./reference/page.mjs";

for (const page of PAGES) writeFileSync(page.file, renderPage(page));
