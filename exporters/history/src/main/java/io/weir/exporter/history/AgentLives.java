package io.weir.exporter.history;

import io.weir.spi.Agent;
import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import io.weir.spi.Snapshot;
import io.weir.wire.history.Entry.Life;
import io.weir.wire.history.Entry.Pulse;
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;

/** Tells of each agent's start and end once, and counts their transfers for the pulse. */
final class AgentLives {
  /** A collector starts a moment after its engine. An older agent's totals are another's. */
  private static final long SECONDS_TO_START = 60;

  private record Known(Life life, long transfers) {}

  private final Instant counted;
  private final Consumer<Life> out;
  private Map<Labels, Known> known = new HashMap<>();
  private long transfers;

  AgentLives(Instant start, Consumer<Life> out) {
    this.counted = start.minusSeconds(SECONDS_TO_START);
    this.out = out;
  }

  void follow(Snapshot snapshot, Instant now) {
    Map<Labels, Known> present = new HashMap<>();
    for (Agent agent : snapshot.agents()) {
      if (!agent.isEngine() || agent.name().equals(Labels.EARLIER_AGENTS)) {
        continue;
      }
      long total =
          agent.figures().sum(Metrics.TX_REQUESTS) + agent.figures().sum(Metrics.RX_REQUESTS);
      Known before = known.remove(agent.labels());
      if (before == null) {
        Life start = Life.startOf(agent);
        out.accept(start);
        before = new Known(start, start.time().isBefore(counted) ? total : 0);
      }
      Life life = Life.endOf(agent, now).orElseGet(() -> Life.startOf(agent));
      if (life.isStart() != before.life().isStart()) {
        out.accept(life);
      }
      transfers += Math.max(0, total - before.transfers());
      present.put(agent.labels(), new Known(life, total));
    }
    endAll("ended", now);
    known = present;
  }

  /** Tells of the end of each known agent that was running. */
  void endAll(String how, Instant now) {
    known.values().stream()
        .filter(it -> it.life().isStart())
        .forEach(it -> out.accept(it.life().then(how, now)));
    known.clear();
  }

  Pulse pulse(Instant now, boolean last) {
    int running = (int) known.values().stream().filter(it -> it.life().isStart()).count();
    var pulse = new Pulse(now, running, transfers, last);
    transfers = 0;
    return pulse;
  }
}
