package io.weir.benchmarks.collector;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.weir.jna.Flock;
import io.weir.spi.Direction;
import io.weir.spi.Metrics;
import io.weir.testing.Scrape;
import io.weir.testing.TapWriter;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.UUID;

/** What the collector's process costs with tapped agents, each busy with 128 peers. */
public final class Tapped {
  private static final int PEERS = 128;
  private static final int TRANSFERS_PER_SCRAPE = 20;
  private static final int WARM_UP = 5;
  private static final int SCRAPES = 9;
  private static final int IDLE_SECONDS = 10;

  private record Link(TapWriter tap, long key) {}

  private Tapped() {}

  /** Takes the number of agents, 8 by default, and then any options of {@code weir collect}. */
  public static void main(String[] args) throws IOException, InterruptedException {
    int agents = args.length > 0 ? Integer.parseInt(args[0]) : 8;
    List<Link> links = new ArrayList<>();
    List<Flock> lives = new ArrayList<>();
    try (var files = new Rings()) {
      for (int agent = 0; agent < agents; agent++) {
        var tap = TapWriter.start(files.folder(), UUID.randomUUID().toString(), agent);
        lives.add(Flock.tryLock(tap.path()).orElseThrow());
        for (int peer = 1; peer <= PEERS; peer++) {
          long key = tap.link(peer, "UCX", UUID.randomUUID().toString());
          byte[] id = ("cmpl-" + UUID.randomUUID()).getBytes(UTF_8);
          tap.open(key, TapWriter.clock(), TapWriter.clock(), id);
          links.add(new Link(tap, key));
        }
      }
      String[] options = Arrays.stream(args).skip(1).toArray(String[]::new);
      try (var sidecar = new Sidecar(files.folder(), options)) {
        measure(agents, links, sidecar);
      }
    } finally {
      lives.forEach(Flock::close);
    }
  }

  private static void measure(int agents, List<Link> links, Sidecar sidecar)
      throws IOException, InterruptedException {
    var random = new SplittableRandom(1);
    double[] millis = new double[SCRAPES];
    long cpu = 0;
    for (int scrape = -WARM_UP; scrape < SCRAPES; scrape++) {
      for (Link link : links) {
        for (int i = 0; i < TRANSFERS_PER_SCRAPE; i++) {
          long micros = (long) Math.pow(10, random.nextDouble(2, 5));
          link.tap.done(link.key, Direction.RX, 1 << 20, micros / 4, micros);
        }
      }
      cpu = scrape == 0 ? sidecar.cpuNanos() : cpu;
      millis[Math.max(0, scrape)] = sidecar.scrape();
    }
    double cpuMillis = (sidecar.cpuNanos() - cpu) / 1e6 / SCRAPES;
    Arrays.sort(millis);
    Scrape values = sidecar.values();
    long made = (long) links.size() * TRANSFERS_PER_SCRAPE * (WARM_UP + SCRAPES);
    if ((long) values.sum(Metrics.PEER_REQUESTS.name()) != made) {
      throw new IllegalStateException("The peers' transfers do not add up to " + made);
    }
    cpu = sidecar.cpuNanos();
    SECONDS.sleep(IDLE_SECONDS);
    System.out.printf(
        "%d agents, %.0f named peers, %d series: median scrape %.0f ms, %.0f ms of CPU a scrape,"
            + " %.1f%% of a core between scrapes, %.0f MB peak resident%n",
        agents,
        values.sum(Metrics.PEERS.name()),
        values.samples().size(),
        millis[SCRAPES / 2],
        cpuMillis,
        100.0 * (sidecar.cpuNanos() - cpu) / SECONDS.toNanos(IDLE_SECONDS),
        sidecar.peakMegabytes());
    System.out.printf("/snapshot is %.1f MB%n", sidecar.snapshotBytes() / 1e6);
  }
}
