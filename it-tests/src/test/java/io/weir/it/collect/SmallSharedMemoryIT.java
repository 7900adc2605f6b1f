package io.weir.it.collect;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.weir.jna.Flock;
import io.weir.spi.Direction;
import io.weir.spi.Metrics;
import io.weir.testing.Child;
import io.weir.testing.NixlWheel;
import io.weir.testing.PrivateMount;
import io.weir.testing.Project;
import io.weir.testing.Scrape;
import io.weir.testing.Tap;
import io.weir.testing.TapWriter;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A collector on a private file system of 64 MiB, as a container's {@code /dev/shm} is. */
final class SmallSharedMemoryIT {
  private static final long QUARTER = 16 << 20;

  private PrivateMount mount;
  private Child collector;
  private Path shm;
  private Path folder;
  private int port;

  @BeforeEach
  void collectOnAPrivateMount(@TempDir Path point) throws IOException {
    mount = PrivateMount.at(point, "size=64m");
    shm = mount.path();
    folder = Files.createDirectory(shm.resolve("weir"));
    collector = Child.start(CollectIT.collect("--set", "collect.grace=1h", folder.toString()));
    port = CollectIT.port(collector);
  }

  @AfterEach
  void stop() throws IOException {
    if (collector != null) {
      collector.close();
    }
    if (mount != null) {
      mount.close();
    }
  }

  @ParameterizedTest
  @CsvSource({"crashes, 32", "short, 30"})
  void everyAgentIsCountedAndTheEngineKeepsThreeQuarters(String scenario, int agents)
      throws Exception {
    String program = Project.file("native/run/test/restarts.py").toString();
    ProcessBuilder command = NixlWheel.NEWEST.python(program, scenario, shm.toString());
    try (Child engine = Child.start(Tap.preload(command, folder))) {
      long most = Long.parseLong(engine.awaitOutput("at most (\\d+) bytes").group(1));
      Scrape scrape = Scrape.fetch(port);

      assertThat(most).isPositive().isLessThanOrEqualTo(QUARTER);
      assertThat(scrape.values(Metrics.TX_REQUESTS.name())).hasSize(agents).containsOnly(10.0);
      assertThat(scrape.sum(Metrics.TX_BYTES.name())).isEqualTo(agents * 10 * 4096.0);
      assertThat(engine.err()).doesNotContain("weir tap");
    }
  }

  /** No tap runs here, so the collector alone makes the room. */
  @Test
  void filesOfEightCrashedRanksGoWithNoScraper() throws IOException {
    List<Flock> lives = new ArrayList<>();
    for (int rank = 0; rank < 8; rank++) {
      var tap = TapWriter.start(shm, "rank-" + rank, rank);
      tap.done(tap.link(1, "UCX", "p"), Direction.TX, 100, 0, 1);
      lives.add(Flock.tryLock(tap.path()).orElseThrow());
      Files.move(tap.path(), folder.resolve(tap.path().getFileName()));
    }
    assertThat(Scrape.fetch(port).sum(Metrics.AGENT_STATE.name(), "state", "running")).isEqualTo(8);

    lives.forEach(Flock::close);

    // Eight new files fill a quarter.
    await().atMost(Duration.ofMinutes(1)).until(() -> folder.toFile().list().length == 0);
    assertThat(Scrape.fetch(port).sum(Metrics.TX_BYTES.name())).isEqualTo(800);
  }

  @Test
  void fileIsKeptUntilRoomIsShort() throws IOException {
    Path file = TapWriter.start(folder, "a", 1).path();
    assertThat(Scrape.fetch(port).sum(Metrics.AGENT_STATE.name(), "state", "ended")).isOne();
    Scrape.fetch(port);
    assertThat(file).exists();

    Files.write(shm.resolve("engine"), new byte[34 << 20]);

    await().atMost(Duration.ofMinutes(1)).until(() -> Files.notExists(file));
  }
}
