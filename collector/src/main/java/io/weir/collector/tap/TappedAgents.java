package io.weir.collector.tap;

import io.weir.collector.kind.CollectorContext;
import io.weir.collector.kind.CollectorSettings;
import io.weir.nixl.BadFileException;
import io.weir.spi.Labels;
import io.weir.spi.PeerLimit;
import io.weir.spi.Snapshot;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * The tapped agents that are exported, living and ended. The collector's monitor guards it.
 *
 * <p>Nobody can tell which snapshot reached a backend, so no snapshot lets an agent go. An ended
 * one stays until there are too many, and its totals then move to the {@link Remainder}.
 */
final class TappedAgents {
  /** With its list of transfers, a tapped agent takes as much memory as this many others. */
  private static final int WEIGHT = 8;

  /** The most ended agents that keep their names past the grace. */
  private static final int OLD_LIMIT = 32;

  private record Ended(TappedAgent agent, long at) {}

  private final Map<Labels, TappedAgent> agents = new LinkedHashMap<>();
  private final Deque<Ended> ended = new ArrayDeque<>();
  private final CollectorContext context;
  private final TappedLinks.Terms terms;
  private final Remainder remainder;
  private final int limit;

  TappedAgents(CollectorContext context) {
    this.context = context;
    this.remainder = new Remainder(context.labels());
    this.limit = (context.settings().get(CollectorSettings.AGENT_LIMIT) + WEIGHT - 1) / WEIGHT;
    long graceNanos = context.graceNanos();
    var peers = new PeerLimit(context.settings().get(CollectorSettings.PEER_LIMIT), graceNanos);
    this.terms = new TappedLinks.Terms(peers, graceNanos, Snapshot.now() - graceNanos);
  }

  int limit() {
    return limit;
  }

  /** Returns whether one more living agent fits. Ended ones make way for it. */
  boolean hasPlace() {
    return agents.size() - ended.size() < limit;
  }

  TappedAgent add(TapFile file, Labels folder) throws BadFileException {
    Labels labels = TappedAgent.labels(file, folder, agents.keySet());
    var agent = new TappedAgent(file, labels, terms);
    agents.put(labels, agent);
    return agent;
  }

  /** Makes an agent's last reading final. */
  void end(TappedAgent agent) {
    agent.end();
    ended.add(new Ended(agent, context.now()));
    terms.limit().lookAgain();
    trim();
  }

  /** Does what is due for the ended agents between snapshots. */
  void tick() {
    ended.forEach(it -> it.agent().process.watchParent(context.now()));
    trim();
  }

  /** Keeps to the limits. Half leave at once, because each move starts the remainder anew. */
  private void trim() {
    long now = context.now();
    List<Ended> old =
        ended.stream().takeWhile(it -> now - it.at() >= context.graceNanos()).toList();
    old.forEach(it -> it.agent().forgetPresent());
    if (agents.size() > limit && !ended.isEmpty()) {
      fold(Math.min(ended.size(), Math.max(agents.size() - limit, ended.size() / 2)));
    } else if (old.size() > OLD_LIMIT) {
      fold(old.size() - OLD_LIMIT / 2);
    }
  }

  private void fold(int count) {
    for (int i = 0; i < count; i++) {
      TappedAgent agent = ended.remove().agent();
      agents.remove(agent.labels());
      agent.links.close();
      remainder.add(agent.totals());
    }
  }

  /** Links retire only here, so that a snapshot has had the last values of each. */
  void appendTo(Snapshot.Builder snapshot) {
    agents.values().forEach(agent -> snapshot.add(agent.agent(context.now())));
    remainder.agent().ifPresent(snapshot::add);
    terms.limit().retireIdle(context.now(), context.idleNanos());
    if (terms.limit().isOutgrown()) {
      String message =
          "Tapped agents have more active peers in all than %s, so some count under peer=\"other\"."
                  .formatted(CollectorSettings.PEER_LIMIT)
              + " Raise it, and the heap with it.";
      context.problems().warn("peer limit", message);
    }
  }

  boolean isEmpty() {
    return agents.isEmpty() && remainder.agent().isEmpty();
  }
}
