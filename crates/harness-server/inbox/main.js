// Signs in, and shows the page that the address names.

import { Problem, ask, detail, signIn, signOut, wasSignedIn } from "./api.js";
import { button, byId, fill, make, notice } from "./dom.js";
import { Gates } from "./gates.js";
import { historyPage } from "./history.js";
import { rulesPage } from "./rules.js";

/** @type {Gates | undefined} */
let gates;

async function start() {
  const [, page, token] = location.hash.split("/");
  try {
    if (page === "sign-in") {
      // Out of the address bar before anything can fail.
      history.replaceState(null, "", "#/");
      await signIn(token ?? "");
    } else if (!wasSignedIn()) {
      return signedOut("You are signed out");
    }
    /** @type {import("./api.js").Me} */
    const me = await ask("GET", "me");
    fill(byId("name"), me.name);
    gates?.stop();
    gates = new Gates(me);
    route();
  } catch (error) {
    const isRefused = error instanceof Problem && [401, 403].includes(error.status);
    if (isRefused) return signedOut(page === "sign-in" ? "That link does not sign anyone in" : "You are signed out");
    const words = `${detail(error)} ${page === "sign-in" ? "Open your link again." : ""}`;
    fill(byId("main"), notice("The inbox cannot be opened", words), button("Try again", () => void start()));
  }
}

function route() {
  const [, page = "", id] = location.hash.split("/");
  if (page === "sign-in") return void start();
  if (!gates) return;
  byId("pages").hidden = byId("account").hidden = false;
  const other = new Map([["history", historyPage], ["rules", rulesPage]]).get(page);
  for (const link of byId("pages").querySelectorAll("a")) {
    link.ariaCurrent = link.hash === `#/${other ? page : ""}` ? "page" : null;
  }
  fill(byId("main"), other?.() ?? gates.page);
  if (page === "gate" && id) void gates.open(id);
}

/** @param {string} title */
function signedOut(title) {
  gates?.stop();
  gates = undefined;
  byId("pages").hidden = byId("account").hidden = true;
  const command = make("code", {}, "harness-rig tokens approver YOUR-NAME");
  fill(byId("main"), notice(title, "Open your sign-in link. Whoever runs this server can make one with ", command, "."));
}

addEventListener("hashchange", route);
addEventListener("signed-out", () => signedOut("You are signed out"));
byId("sign-out").onclick = () => void signOut().then(() => location.reload());
void start();
