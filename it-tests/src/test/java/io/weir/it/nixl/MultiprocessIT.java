package io.weir.it.nixl;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.weir.core.Telemetry;
import io.weir.spi.Direction;
import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import io.weir.testing.Child;
import io.weir.testing.DocaDouble;
import io.weir.testing.Ports;
import io.weir.testing.Scrape;
import io.weir.testing.Tool;
import io.weir.testing.Weir;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import org.awaitility.core.ConditionFactory;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** {@code prometheus_mp} in real processes. */
final class MultiprocessIT {
  private static final int RANKS = 8;

  private final List<Child> children = new ArrayList<>();
  @TempDir Path folder;

  @AfterEach
  void endChildren() throws IOException {
    for (Child child : children) {
      child.close();
    }
  }

  @Test
  void idleRanksShareOnePortAndTakeOverFromEachKilledOwner() throws Exception {
    int port = Ports.free();
    for (int rank = 0; rank < RANKS; rank++) {
      startRank(rank, port);
    }
    children.forEach(rank -> rank.awaitOutput("recorded"));
    Scrape all = eventually().until(() -> Scrape.fetch(port), scrape -> true);
    assertThat(all.samples()).hasSize(RANKS * 69);
    for (int rank = 0; rank < RANKS; rank++) {
      assertThat(all.value(Metrics.TX_BYTES.name(), Labels.LOCAL_RANK, "" + rank))
          .isEqualTo(Rank.TRANSFERS * (rank + 1.0));
    }

    var outages = new ArrayList<Long>();
    for (int kills = 1; kills < RANKS; kills++) {
      List<Child> owners = eventually().until(this::liveOwners, found -> !found.isEmpty());
      assertThat(owners).hasSize(1);

      long killed = System.nanoTime();
      owners.get(0).process().destroyForcibly().waitFor();
      Scrape after = eventually().until(() -> Scrape.fetch(port), scrape -> true);
      outages.add(Duration.ofNanos(System.nanoTime() - killed).toMillis());

      assertThat(after.samples()).isEqualTo(all.samples());
    }

    System.out.println("Milliseconds from each SIGKILL to a complete scrape: " + outages);
    // A loaded machine can delay any one takeover, but a slow election would delay them all.
    assertThat(Collections.min(outages)).isLessThan(1000);
  }

  @Test
  void flockCommandSeesAStoreAsLockedWhileItsRankLives() throws Exception {
    String flock = Tool.FLOCK.require().toString();
    Child rank = startRank(0, 0);
    rank.awaitOutput("recorded");
    String store;
    try (DirectoryStream<Path> stores = Files.newDirectoryStream(folder, "nixl.*.mmap")) {
      store = stores.iterator().next().toString();
    }

    assertThat(start(Child.command(flock, "-n", "-E", "75", store, "true")).awaitExit())
        .isEqualTo(75);
    rank.process().destroyForcibly().waitFor();
    assertThat(start(Child.command(flock, "-n", "-E", "75", store, "true")).awaitExit()).isZero();
  }

  @Test
  void docaAndPrometheusMpBothLoadJnaFromTheDistribution() throws Exception {
    int storePort = Ports.free();
    int docaPort = Ports.free();
    ProcessBuilder command =
        Weir.command(
            "demo", "--exporter", "doca,prometheus_mp", "--local", "--port", "" + storePort);
    command.command().addAll(List.of("--transfers", "500", "--linger", "600"));
    command
        .environment()
        .putAll(
            Map.of(
                "WEIR_MULTIPROC_DIR",
                folder.toString(),
                "WEIR_DOCA_LIBRARY",
                DocaDouble.library().toString(),
                "WEIR_DOCA_PROMETHEUS_LOCAL",
                "yes",
                "WEIR_DOCA_PROMETHEUS_PORT",
                "" + docaPort));
    Child demo = start(command);

    eventually()
        .failFast(() -> assertThat(demo.process().isAlive()).as("%s", demo).isTrue())
        .untilAsserted(
            () -> {
              Scrape stored = Scrape.fetch(storePort).without(Labels.PID, Labels.AGENT_INSTANCE);
              assertThat(stored.value(Metrics.XFER_TIME_HISTOGRAM.countName())).isEqualTo(500);
              assertThat(Scrape.fetch(docaPort).only(Metrics.nixl()).samples())
                  .isEqualTo(stored.samples());
            });
  }

  private Child startRank(int rank, int port) throws IOException {
    ProcessBuilder command = Child.java(List.of("-Xmx64m"), Rank.class, "" + (rank + 1));
    command
        .environment()
        .putAll(
            Map.of(
                "LOCAL_RANK", "" + rank,
                "NIXL_TELEMETRY_EXPORTER", "prometheus_mp",
                "NIXL_TELEMETRY_MULTIPROC_DIR", folder.toString(),
                "NIXL_TELEMETRY_PROMETHEUS_LOCAL", "y",
                "NIXL_TELEMETRY_PROMETHEUS_PORT", "" + port,
                "NIXL_TELEMETRY_MP_STALE_TTL", "3600",
                // The election must not wait for this.
                "NIXL_TELEMETRY_RUN_INTERVAL", "3600000"));
    return start(command);
  }

  private Child start(ProcessBuilder command) throws IOException {
    Child child = Child.start(command);
    children.add(child);
    return child;
  }

  private List<Child> liveOwners() {
    return children.stream()
        .filter(child -> child.process().isAlive() && child.out().contains("serving"))
        .toList();
  }

  private static ConditionFactory eventually() {
    return await()
        .atMost(Duration.ofMinutes(3))
        .pollDelay(Duration.ZERO)
        .pollInterval(Duration.ofMillis(10))
        .ignoreExceptionsInstanceOf(IOException.class);
  }

  /** Records transfers of the given size, then idles until its standard input ends. */
  static final class Rank {
    static final int TRANSFERS = 10_000;

    public static void main(String[] arguments) throws IOException {
      try (Telemetry telemetry =
          Telemetry.builder("worker")
              .set("strict", "yes")
              .set("start.timeout", "3m")
              .set("close.timeout", "3m")
              .start()) {
        for (int i = 0; i < TRANSFERS; i++) {
          telemetry.transfer(Direction.TX, Long.parseLong(arguments[0]), 1000, 1000L * i);
        }
        System.out.println(telemetry.flush() ? "recorded" : "not flushed");
        var watcher = new Thread(() -> announceOwnership(telemetry));
        watcher.setDaemon(true);
        watcher.start();
        System.in.readAllBytes();
      }
    }

    private static void announceOwnership(Telemetry telemetry) {
      while (telemetry.status().exporters().get(0).endpoint().isEmpty()) {
        LockSupport.parkNanos(Duration.ofMillis(50).toNanos());
      }
      System.out.println("serving");
    }
  }
}
