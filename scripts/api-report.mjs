import { writeFileSync } from "node:fs";
import { renderReport, REPORT } from "./api-report/report.mjs";

writeFileSync(REPORT, renderReport());
