package io.weir.benchmarks.collector;

import io.weir.jna.Flock;
import io.weir.spi.Direction;
import io.weir.spi.Metrics;
import io.weir.testing.TapWriter;
import io.weir.testing.Weir;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.UUID;
import java.util.stream.Stream;

/**
 * What {@code weir collect} costs beside eight ranks: to start, to hold, and to scrape. The
 * arguments are unpacked distributions to compare with this checkout's. They take turns, so a noisy
 * machine treats them alike. The tap files are of version 1, which every release reads. Needs
 * Linux.
 */
public final class Footprint {
  private static final int RANKS = 8;
  private static final int FEW_PEERS = 8;
  private static final int MANY_PEERS = 128;
  private static final int TRANSFERS_PER_SCRAPE = 20;
  private static final int STARTS = 5;
  private static final int SCRAPES = 20;
  private static final int ROUNDS = 3;

  private Footprint() {}

  public static void main(String[] arguments) throws IOException {
    List<Path> homes =
        Stream.concat(Stream.of(arguments).map(Path::of), Stream.of(Weir.home())).toList();
    starts(homes);
    scrapes(homes, FEW_PEERS);
    scrapes(homes, MANY_PEERS);
  }

  private static void starts(List<Path> homes) throws IOException {
    double[][] cpu = new double[homes.size()][STARTS];
    double[][] wall = new double[homes.size()][STARTS];
    for (int start = 0; start < STARTS; start++) {
      for (int i = 0; i < homes.size(); i++) {
        try (var ranks = new Ranks(FEW_PEERS)) {
          long began = System.nanoTime();
          try (var sidecar = new Sidecar(homes.get(i), ranks.files.folder())) {
            sidecar.scrape();
            wall[i][start] = (System.nanoTime() - began) / 1e6;
            cpu[i][start] = sidecar.cpuNanos() / 1e6;
          }
        }
      }
    }
    System.out.println("From the start to the end of the first scrape, medians:");
    for (int i = 0; i < homes.size(); i++) {
      System.out.printf(
          "%5.0f ms of CPU, %5.0f ms | %s%n", median(cpu[i]), median(wall[i]), homes.get(i));
    }
  }

  /** Each round is shown, since the JIT compiler takes much of the early ones. */
  private static void scrapes(List<Path> homes, int peers) throws IOException {
    List<Ranks> pods = new ArrayList<>();
    List<Sidecar> sidecars = new ArrayList<>();
    try {
      for (Path home : homes) {
        var ranks = new Ranks(peers);
        pods.add(ranks);
        sidecars.add(new Sidecar(home, ranks.files.folder()));
      }
      for (int round = 1; round <= ROUNDS; round++) {
        System.out.printf("%d links, up to scrape %d:%n", RANKS * peers, round * SCRAPES);
        round(homes, pods, sidecars);
      }
      for (Sidecar sidecar : sidecars) {
        long made = (long) RANKS * peers * TRANSFERS_PER_SCRAPE * SCRAPES * ROUNDS;
        if ((long) sidecar.values().sum(Metrics.PEER_REQUESTS.name()) != made) {
          throw new IllegalStateException("The peers' transfers do not add up to " + made);
        }
      }
    } finally {
      for (Sidecar sidecar : sidecars) {
        sidecar.close();
      }
      for (Ranks ranks : pods) {
        ranks.close();
      }
    }
  }

  private static void round(List<Path> homes, List<Ranks> pods, List<Sidecar> sidecars)
      throws IOException {
    long[] before = sidecars.stream().mapToLong(Sidecar::cpuNanos).toArray();
    double[][] wall = new double[homes.size()][SCRAPES];
    for (int scrape = 0; scrape < SCRAPES; scrape++) {
      for (int i = 0; i < homes.size(); i++) {
        pods.get(i).work();
        wall[i][scrape] = sidecars.get(i).scrape();
      }
    }
    for (int i = 0; i < homes.size(); i++) {
      Sidecar sidecar = sidecars.get(i);
      System.out.printf(
          "%5.0f ms of CPU a scrape, median %4.0f ms, %3.0f MiB peak resident | %s%n",
          (sidecar.cpuNanos() - before[i]) / 1e6 / SCRAPES,
          median(wall[i]),
          sidecar.peakMegabytes() * 1e6 / (1 << 20),
          homes.get(i));
    }
  }

  private static double median(double[] values) {
    Arrays.sort(values);
    return values[values.length / 2];
  }

  /** The tap files of one pod, which get the same transfers as any other's. */
  private static final class Ranks implements AutoCloseable {
    private record RankLink(TapWriter tap, long key) {}

    private final Rings files = new Rings();
    private final SplittableRandom random = new SplittableRandom(1);
    private final List<RankLink> links = new ArrayList<>();
    private final List<Flock> lives = new ArrayList<>();

    Ranks(int peers) throws IOException {
      for (int rank = 0; rank < RANKS; rank++) {
        var tap = TapWriter.startVersion1(files.folder(), uuid(), rank);
        lives.add(Flock.tryLock(tap.path()).orElseThrow());
        for (int peer = 1; peer <= peers; peer++) {
          links.add(new RankLink(tap, tap.link(peer, "UCX", uuid())));
        }
      }
    }

    private String uuid() {
      return new UUID(random.nextLong(), random.nextLong()).toString();
    }

    void work() {
      for (RankLink link : links) {
        for (int i = 0; i < TRANSFERS_PER_SCRAPE; i++) {
          long micros = (long) Math.pow(10, random.nextDouble(2, 5));
          link.tap.done(link.key, Direction.RX, 1 << 20, micros / 4, micros);
        }
      }
    }

    @Override
    public void close() throws IOException {
      lives.forEach(Flock::close);
      files.close();
    }
  }
}
