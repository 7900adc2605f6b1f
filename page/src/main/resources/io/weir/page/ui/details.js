/** @file The views of agents, of one agent or link, and of transfers. */

import { h, quiet, section } from "./dom.js";
import { card } from "./findings.js";
import { listed } from "./fleet.js";
import { count, printable } from "./format.js";
import { plots } from "./plots.js";
import { href, route } from "./route.js";
import { agentTable, badge, linkTable, transferTable } from "./tables.js";

/** @import { Agent, Fleet, Listed } from "./fleet.js" */
/** @import { Incident } from "./server.js" */

const WHAT_IS_LISTED =
  "Each agent lists its longest open transfers, and its recent slowest and failed ones.";
const WHY_NO_IDS =
  "No transfer here has an id. By default, ids are shown only at localhost, with no proxy, or with a token.";

/** @param {Fleet} fleet */
export function agentsView(fleet) {
  const { agents } = fleet;
  return [section(count(agents.length, "agent"), agents.length > 0 && agentTable(fleet, agents))];
}

/** @param {Fleet} fleet */
export function agentView(fleet) {
  const { agent: name = "" } = route();
  const agent = chosen(fleet);
  const links = fleet.linksOf(name).filter((it) => it.peer === name || it.agent === agent);
  return [
    h(
      "div",
      { class: "subject" },
      h("h1", {}, agent?.alias ?? printable(name), agent && badge(agent.state)),
      agent
        ? labels(agent)
        : quiet(
            "This is no agent in view. All that is known comes from those that have it as a peer.",
          ),
    ),
    findingsOf(fleet, [name]),
    links.length > 0 && section("Links", linkTable(fleet, links)),
    agent && !fleet.incident && section("Its own transfers", plots(agent.track.samples)),
    transfers(
      fleet,
      fleet.transfers.filter(
        (it) => it.peer === name || (it.agent === name && it.host === agent?.host),
      ),
    ),
  ];
}

/** @param {Fleet} fleet */
export function linkView(fleet) {
  const { agent: name = "", host, peer = "", backend } = route();
  /** @param {{peer: string, backend: string}} it */
  const isChosen = (it) => it.peer === peer && it.backend === backend;
  const agent = chosen(fleet);
  const link = agent?.links.find(isChosen);
  return [
    h(
      "div",
      { class: "subject" },
      h(
        "h1",
        {},
        h(
          "a",
          { href: href({ view: "agent", agent: name, host }) },
          agent?.alias ?? printable(name),
        ),
        " → ",
        h("a", { href: href({ view: "agent", agent: peer }) }, fleet.peerAlias(name, peer)),
      ),
    ),
    findingsOf(fleet, [name, peer]),
    h(
      "section",
      { class: "card" },
      link
        ? [linkTable(fleet, [link]), !fleet.incident && plots(link.track.samples)]
        : quiet("No such link is in view."),
    ),
    transfers(
      fleet,
      fleet.transfers.filter((it) => it.agent === name && it.host === host && isChosen(it)),
    ),
  ];
}

/**
 * @param {Fleet} fleet
 * @param {Incident[]} incidents those of the history, which are searched too
 */
export function transfersView(fleet, incidents) {
  const wanted = (route().id ?? "").trim().toLowerCase();
  if (!wanted) return [transfers(fleet, fleet.transfers)];
  /** @param {Listed} it */
  const matches = (it) => [it.id, it.trace_id].some((id) => id?.toLowerCase().includes(wanted));
  const found = fleet.transfers.filter(matches);
  const past = incidents
    .flatMap(({ id, transfers }) => transfers.map((it) => ({ ...listed(it, {}), incident: id })))
    .filter(matches);
  const hasNoIds = fleet.transfers.length > 0 && !fleet.transfers.some((it) => it.id);
  return [
    (found.length > 0 || past.length === 0) &&
      section(
        `${count(found.length, "transfer")} with “${printable(route().id ?? "")}”`,
        found.length > 0
          ? transferTable(fleet, found)
          : quiet(`${WHAT_IS_LISTED} One that went well is seldom among them.`),
        hasNoIds && quiet(WHY_NO_IDS),
      ),
    past.length > 0 &&
      section(`${count(past.length, "transfer")} in the history`, transferTable(fleet, past)),
  ];
}

/**
 * Returns the agent of the route. Its host tells it from namesakes.
 * @param {Fleet} fleet
 */
function chosen(fleet) {
  const { agent: name = "", host } = route();
  const named = fleet.named(name);
  return host === undefined || named?.host === host
    ? named
    : fleet.agents.findLast((it) => it.name === name && it.host === host);
}

/** @param {Fleet} fleet @param {string[]} names */
function findingsOf(fleet, names) {
  return h(
    "div",
    {},
    fleet.findings.filter((it) => names.includes(it.culprit)).map((it) => card(fleet, it, false)),
  );
}

/** @param {Agent} agent */
function labels(agent) {
  const all = Object.entries(agent.labels).flatMap(([name, value]) =>
    value ? [[name, value]] : [],
  );
  return h(
    "ul",
    { class: "labels" },
    all.map(([name, value]) =>
      h("li", {}, h("span", { class: "quiet" }, `${name} `), printable(value)),
    ),
  );
}

/** @param {Fleet} fleet @param {Listed[]} list */
function transfers(fleet, list) {
  return section(
    count(list.length, "listed transfer"),
    quiet(WHAT_IS_LISTED),
    list.length > 0 && transferTable(fleet, list),
  );
}
