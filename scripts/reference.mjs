// Writes docs/reference/arguments.md from the arguments' JSDoc.
import { writeFileSync } from "node:fs";
import { PAGE, readInterfaces, renderPage } from "./reference/page.mjs";

writeFileSync(PAGE, renderPage(readInterfaces()));
