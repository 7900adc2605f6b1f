package io.weir.it.deploy;

import static org.awaitility.Awaitility.await;

import io.weir.collector.Collector;
import io.weir.core.Configuration;
import io.weir.core.Peer;
import io.weir.core.Telemetry;
import io.weir.spi.Descriptor;
import io.weir.spi.Direction;
import io.weir.spi.ErrorStatus;
import io.weir.spi.EventType;
import io.weir.spi.Labels;
import io.weir.spi.ListedTransfer;
import io.weir.spi.Metrics;
import io.weir.spi.Snapshot;
import io.weir.spi.SnapshotSource;
import io.weir.spi.Unit;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;

/**
 * A Java agent on node-a and a collected NIXL agent on node-b. Their counters stand at zero until
 * {@link #run}, when all step at once, and {@link #RUNS} from 0 to 1.
 */
final class Workload implements SnapshotSource {
  static final Descriptor RUNS =
      Descriptor.of(Descriptor.Kind.COUNTER, "workload_runs_total", Unit.NONE, "Runs.");

  private final long start = Snapshot.now();
  private final Snapshot before;
  private final Snapshot after;
  private volatile boolean ran;

  Workload(Path rings) throws IOException {
    Configuration none = Configuration.of(Map.of());
    // A ring has no series until its first event.
    var decode = new RingWriter(rings.resolve("decode"), 64);
    decode.add(EventType.MEMORY_REGISTERED, 500).publish();
    try (Telemetry prefill =
            Telemetry.builder("prefill").configuration(none.with("hostname", "node-a")).start();
        Collector collector = Collector.open(List.of(rings), none.with("hostname", "node-b"))) {
      collector.start();
      prefill.addExporter(
          "broken",
          snapshot -> {
            throw new IOException("Broken on purpose.");
          });
      Peer fast = prefill.peer("tcp", "fast");
      Peer slow = prefill.peer("tcp", "slow");
      await()
          .atMost(Duration.ofMinutes(2))
          .until(() -> prefill.snapshot().sum(Metrics.EXPORTER_FAILURES) > 0);
      before = tapped(prefill.snapshot(), 0).addAll(collector.snapshot()).build();
      record(prefill, fast, slow, decode);
      after = tapped(prefill.snapshot(), 1).addAll(collector.snapshot()).build();
    }
  }

  void run() {
    ran = true;
  }

  @Override
  public Snapshot snapshot() {
    return Snapshot.builder().addAll(ran ? after : before).build();
  }

  /**
   * Adds a stalled download, and what only the tap gives, with times that do not depend on the
   * clock.
   */
  private Snapshot.Builder tapped(Snapshot prefill, int runs) {
    Labels agent = prefill.points(Metrics.TX_BYTES).get(0).labels();
    Labels slow = agent.with(Labels.BACKEND, "tcp").with(Labels.PEER, "slow");
    Labels stuck = agent.with(Labels.BACKEND, "ucx").with(Labels.PEER, "stuck");
    return Snapshot.builder()
        .addAll(prefill)
        .add(RUNS, Labels.EMPTY, start, runs)
        .add(Metrics.PEER_POLL_GAP, slow, start, 10 * 2000L * runs)
        .add(Metrics.PEER_MOVED_BYTES, stuck, start, 5000L * runs)
        .add(Metrics.PEER_BYTES, stuck.with(Labels.DIRECTION, "rx"), start, 0)
        .add(Metrics.PEER_IN_FLIGHT, stuck, start, 1)
        .add(Metrics.PEER_LONGEST_WAIT, stuck, start, 30_001_000)
        .add(Metrics.PEER_UNPOLLED, stuck, start, 1000)
        .add(Metrics.PEER_TRANSPORT_INFO, stuck.with(Labels.TRANSPORTS, "tcp/lo"), start, 1)
        .add(Metrics.AGENT_STATE, agent.with(Labels.STATE, "running"), start, 1)
        .add(
            ListedTransfer.builder(agent, "tcp", "slow", Direction.RX)
                .id("req-42")
                .done(800_000, Snapshot.now())
                .build());
  }

  private static void record(Telemetry prefill, Peer fast, Peer slow, RingWriter decode)
      throws IOException {
    for (int i = 0; i < 90; i++) {
      prefill.transfer(fast, Direction.TX, 4096, 8_000, 80_000);
    }
    for (int i = 0; i < 10; i++) {
      prefill.transfer(slow, Direction.RX, 1 << 20, 20_000, 800_000_000);
    }
    for (int i = 0; i < 5; i++) {
      prefill.error(slow, ErrorStatus.BACKEND);
    }
    prefill.memoryRegistered(3000);
    prefill.memoryDeregistered(1000);
    prefill.memoryRegistered(-1);
    prefill.memoryRegistered(-1);

    // 63 events, which fill the ring.
    for (int i = 0; i < 15; i++) {
      decode.add(EventType.XFER_POST_TIME, 8).add(EventType.XFER_TIME, 80);
      decode.add(EventType.RX_BYTES, 65536).add(EventType.RX_REQUESTS, 1);
    }
    decode.add(EventType.MEMORY_DEREGISTERED, 100).add(EventType.EVENTS_DROPPED, 8).add(99, 1);
    decode.publish();
  }
}
