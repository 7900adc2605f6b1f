/** @file The agents, links and transfers of one answer, each joined to its earlier readings. */

import { printable } from "./format.js";
import { infoOf, isEngine, totalsOf } from "./snapshot.js";
import { sample, Track, together } from "./track.js";

/** @import { Sample } from "./track.js" */
/** @import { Answer, Reading } from "./server.js" */
/** @import { AgentJson, Labels, Shape, Totals, Transfer } from "./snapshot.js" */

/**
 * @typedef {object} Agent
 * @property {string} name by which its peers and the findings know it
 * @property {string} alias what people call it
 * @property {string} host
 * @property {Labels} labels with its process's id and title
 * @property {string} state running, stopped or ended, or lost if its endpoint does not answer
 * @property {Track} track
 * @property {Link[]} links
 */

/**
 * @typedef {{agent: Agent, peer: string, backend: string, track: Track}} Link
 * @typedef {Transfer & {agent: string, host: string, incident?: string}} Listed
 */

const UUID = /^[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}$/i;

/** A sample takes about 200 bytes, so a fleet of any size keeps about 100 MB of them at most. */
const FLEET_SAMPLES = 500_000;
const TRACK_SAMPLES = 300;

export class Fleet {
  /** @type {Agent[]} */
  agents = [];
  /** All that answer, added up. @type {Sample[]} */
  course;
  /** @type {Listed[]} */
  transfers = [];
  /** @type {Map<string, Track>} */
  #tracks = new Map();
  /** @type {Map<string, Agent>} */
  #byName = new Map();

  /** @param {Answer} answer @param {Fleet} [earlier] */
  constructor({ findings, notes, readings, incidents }, earlier) {
    this.findings = findings;
    this.notes = notes;
    this.sources = readings.map(({ name, problem }) => ({ name, problem }));
    /** When the newest snapshot was taken, in milliseconds. */
    this.time = Math.max(0, ...readings.map((it) => it.snapshot.time / 1e6));
    /** The one that this is the snapshot of, if it is not of the present. */
    this.incident = incidents.at(0);

    const all = readings.flatMap((it) => it.snapshot.agents);
    const rows = all.reduce((sum, agent) => sum + 1 + agent.links.length, 0);
    const room = Math.min(TRACK_SAMPLES, Math.ceil(FLEET_SAMPLES / rows));
    const before = earlier ? earlier.#tracks : new Map();
    for (const reading of readings) {
      const { snapshot, gained } = reading;
      const time = snapshot.time / 1e9;
      const gains = new Map(
        gained?.agents.flatMap((it) => rowsOf(it, reading.name, gained.shapes)),
      );
      for (const json of snapshot.agents.filter((it) => isEngine(it, snapshot.shapes))) {
        const tracks = rowsOf(json, reading.name, snapshot.shapes).map(([key, totals]) => {
          const gain = gains.get(key);
          const first = gained && gain && sample(gain, undefined, time, time - gained.time / 1e9);
          const track = new Track(totals, time, before.get(key), room, first);
          this.#tracks.set(key, track);
          return track;
        });
        this.#add(json, reading, tracks);
      }
    }
    this.links = this.agents.flatMap((agent) => agent.links);
    const seen = this.agents.filter((it) => it.state !== "lost").map((it) => it.track);
    const latest = together(seen, this.time / 1000);
    const kept = earlier?.course.filter((it) => it.time < this.time / 1000) ?? [];
    this.course = (latest ? [...kept, latest] : kept).slice(-TRACK_SAMPLES);

    if (this.incident) {
      // An incident knows how its transfers ended, which its snapshot does not.
      const all = [...this.transfers, ...this.incident.transfers.map((it) => listed(it, {}))];
      /** @param {Listed} it */
      const key = (it) => JSON.stringify([it.agent, it.host, it.peer, it.id, it.serial]);
      this.transfers = [...new Map(all.map((it) => [key(it), it])).values()];
    }
  }

  /**
   * @param {AgentJson} json
   * @param {Reading} reading
   * @param {Track[]} tracks its own, and then its links'
   */
  #add(json, { problem, snapshot: { shapes } }, [track, ...ofLinks]) {
    const labels = { ...infoOf(json, shapes, "agent_info"), ...json.labels };
    // A title with spaces is a command line from an older Weir, and may hold secrets.
    if (labels.title?.includes(" ")) labels.title = undefined;
    const { agent_name: name = "", hostname: host = "", pid, title = "" } = labels;
    /** @type {Agent} */
    const agent = {
      name,
      alias: printable(UUID.test(name) && pid ? `${host}:${pid} ${title}` : name),
      host,
      labels,
      state: problem ? "lost" : (infoOf(json, shapes, "agent_state").state ?? "running"),
      track,
      links: [],
    };
    agent.links = json.links.map(({ labels: { peer = "", backend = "" } }, index) => ({
      agent,
      peer,
      backend,
      track: ofLinks[index],
    }));
    this.agents.push(agent);
    for (const transfer of json.transfers) this.transfers.push(listed(transfer, json.labels));
    if (agent.state !== "ended" || !this.#byName.has(name)) this.#byName.set(name, agent);
  }

  /**
   * Returns the agent of this name. A living one comes before those that it replaced.
   * @param {string} name
   */
  named(name) {
    return this.#byName.get(name);
  }

  /** @param {string} name */
  alias(name) {
    return this.named(name)?.alias ?? printable(name);
  }

  /**
   * NIXL gives an agent's own name as the peer of its files and buckets.
   * @param {string} agent
   * @param {string} peer
   */
  peerAlias(agent, peer) {
    return peer === agent ? "(storage)" : this.alias(peer);
  }

  /**
   * Returns the links that have this name at either end.
   * @param {string} name
   */
  linksOf(name) {
    return this.links.filter((link) => link.peer === name || link.agent.name === name);
  }
}

/**
 * Returns an agent's totals and then each link's, with keys that are the same at the next reading.
 *
 * @param {AgentJson} json
 * @param {string} endpoint
 * @param {Shape[]} shapes
 * @returns {[string, Totals][]}
 */
function rowsOf(json, endpoint, shapes) {
  const key = JSON.stringify([endpoint, json.labels]);
  const own = totalsOf(json, shapes);
  /** @type {[string, Totals][]} */
  const links = json.links.map((it) => [key + JSON.stringify(it.labels), totalsOf(it, shapes)]);
  for (const [, link] of links) {
    own.open += link.open;
    own.wait = Math.max(own.wait, link.wait);
  }
  return [[key, own], ...links];
}

/** @param {Transfer} transfer @param {Labels} enclosing @returns {Listed} */
export function listed(transfer, enclosing) {
  const { agent_name: agent = "", hostname: host = "" } = transfer.labels ?? enclosing;
  return { ...transfer, agent, host };
}
