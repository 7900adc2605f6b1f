package io.weir.it.parity;

import io.weir.core.EventSink;
import io.weir.core.Peer;
import io.weir.core.Recorder;
import io.weir.core.Telemetry;
import io.weir.spi.Direction;
import io.weir.spi.ErrorStatus;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.LongAdder;

/** Seeded calls from several threads, each naming a peer, and their own count of what they did. */
final class Workload {
  /** A sample's name and one label that it must have. */
  record Total(String name, String label, String value) {}

  static final String AGENT = "parity \"é\\\n";
  private static final int THREADS = 4;
  private static final int CALLS = 10_000;

  private final Map<Total, LongAdder> totals = new ConcurrentHashMap<>();
  private final List<Peer> peers = new ArrayList<>();
  private final Telemetry telemetry;
  private final SplittableRandom seeds;

  Workload(Telemetry telemetry, long seed) {
    this.telemetry = telemetry;
    this.seeds = new SplittableRandom(seed);
  }

  Map<Total, LongAdder> totals() {
    return totals;
  }

  /** Connects more peers, and records until every thread is done. Half use the shared lanes. */
  void run(int newPeers) throws Exception {
    for (int i = 0; i < newPeers; i++) {
      peers.add(telemetry.peer(i % 2 == 0 ? "tcp" : "ucx", "node-" + peers.size() + ":7000"));
      // Idle, so that its wait stands still while the backends are compared.
      telemetry.begin(peers.get(peers.size() - 1), Direction.TX).idle();
    }
    List<Callable<Void>> producers = new ArrayList<>();
    for (int i = 0; i < THREADS; i++) {
      SplittableRandom random = seeds.split();
      boolean shared = i % 2 == 0;
      producers.add(
          () -> {
            try (Recorder own = telemetry.recorder()) {
              for (int call = 0; call < CALLS; call++) {
                record(shared ? telemetry : own, random);
              }
            }
            return null;
          });
    }
    ExecutorService threads = Executors.newFixedThreadPool(THREADS);
    try {
      for (Future<Void> producer : threads.invokeAll(producers)) {
        producer.get();
      }
    } finally {
      threads.shutdown();
    }
  }

  private void record(EventSink sink, SplittableRandom random) {
    Peer peer = peers.get(random.nextInt(peers.size()));
    long bytes = random.nextLong(1L << random.nextInt(34));
    switch (random.nextInt(20)) {
      case 0 -> {
        sink.memoryRegistered(bytes);
        count("agent_memory_registered_total", bytes);
      }
      case 1 -> {
        sink.memoryDeregistered(bytes);
        count("agent_memory_deregistered_total", bytes);
      }
      case 2 -> {
        ErrorStatus status = ErrorStatus.values()[random.nextInt(ErrorStatus.values().length)];
        sink.error(peer, status);
        count(new Total("agent_errors_total", "status", status.label()), 1);
      }
      default -> transfer(sink, peer, bytes, random);
    }
  }

  private void transfer(EventSink sink, Peer peer, long bytes, SplittableRandom random) {
    Direction direction = random.nextBoolean() ? Direction.TX : Direction.RX;
    long nanos = random.nextLong(1L << random.nextInt(36));
    sink.transfer(peer, direction, bytes, nanos / 3, nanos);

    long micros = (nanos + 500) / 1000;
    count("agent_" + direction.label() + "_bytes_total", bytes);
    count("agent_" + direction.label() + "_requests_num_total", 1);
    count("agent_xfer_size_bytes_sum", bytes);
    count("agent_xfer_time_total", micros);
    count("agent_xfer_time_us_sum", micros);
    count("agent_xfer_post_time_total", (nanos / 3 + 500) / 1000);
    for (long bound : new long[] {10, 2500, 10_000_000}) {
      var bucket = new Total("agent_xfer_time_us_bucket", "le", Long.toString(bound));
      count(bucket, micros <= bound ? 1 : 0);
    }
  }

  private void count(String name, long amount) {
    count(new Total(name, "agent_name", AGENT), amount);
  }

  private void count(Total total, long amount) {
    totals.computeIfAbsent(total, unused -> new LongAdder()).add(amount);
  }
}
