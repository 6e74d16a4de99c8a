// The entry point: opens the report or the diff that the page holds.
import { pageId } from "./address.js";
import { readProfile } from "./data.js";
import { openDiff } from "./diff.js";
import { byId } from "./dom.js";
import { Report } from "./report.js";
import { Shell, showHeading } from "./shell.js";

/** @param {Shell} shell */
function openReport(shell) {
  const profile = readProfile();
  const { host, period, caveats, whyEmpty } = profile.summary;
  const report = whyEmpty ? null : new Report(profile, shell);
  const names = report?.timeline.processNames ?? [];
  const others = names.length > 1 ? ` and ${names.length - 1} more` : "";
  const title = `${names[0] ?? "Profile"}${others}`;
  showHeading(title, host ? `${period} on ${host}` : period, caveats, profile.hasWaits);
  if (whyEmpty) {
    shell.message = whyEmpty;
    shell.show();
  }
  return report;
}

function openPage() {
  const diff = document.getElementById("data-diff");
  const shell = new Shell(pageId((diff ?? byId("data-report")).textContent ?? ""));
  return diff ? openDiff(shell) : openReport(shell);
}

// Exposes the report to the browser's console and to tests.
Object.assign(window, { report: openPage() });
