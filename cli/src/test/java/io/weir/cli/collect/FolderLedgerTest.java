package io.weir.cli.collect;

import static io.weir.spi.Direction.TX;
import static io.weir.spi.Metrics.PEER_BYTES;
import static io.weir.spi.Metrics.TX_BYTES;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.weir.collector.Collector;
import io.weir.collector.kind.CollectorSettings;
import io.weir.core.Configuration;
import io.weir.jna.Flock;
import io.weir.spi.Agent;
import io.weir.spi.Deltas;
import io.weir.spi.ErrorStatus;
import io.weir.spi.Figures;
import io.weir.spi.Metrics;
import io.weir.spi.Snapshot;
import io.weir.testing.Captures;
import io.weir.testing.FilePatch;
import io.weir.testing.NixlAgent;
import io.weir.testing.TapWriter;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What an exporter of increases sends from one collector after another. */
final class FolderLedgerTest {
  private static final String FILE = ".weir.exported.push.json";

  private final List<Flock> lives = new ArrayList<>();
  @TempDir Path folder;

  @AfterEach
  void endAll() {
    lives.forEach(Flock::close);
  }

  @Test
  void firstCollectorSendsTheHistoryAndEachLaterOneOnlyWhatIsNew() throws IOException {
    TapWriter tap = living(folder, "a");
    long link = send(tap, 1, "p", 3);
    assertSent(collect(), 3);
    assertSent(collect(), 0);

    tap.done(link, TX, 20, 1, 2);
    send(tap, 2, "q", 100);
    Snapshot third = collect();

    assertSent(third, 120);
    assertThat(third.sum(Metrics.XFER_TIME_HISTOGRAM)).isEqualTo(2);
  }

  @Test
  void storedLedgerKeepsItsMeaning() throws IOException {
    TapWriter tap = living(folder, "a");
    tap.done(send(tap, 1, "p", 3), TX, 20, 1, 2);
    Agent agent;
    try (var run = new Run(List.of(folder))) {
      agent = run.collector.snapshot().agents().get(0);
    }
    // The stored file was written after the first transfer. Its times become this agent's.
    try (var stored = FolderLedgerTest.class.getResourceAsStream("ledger-1.json")) {
      Files.writeString(
          folder.resolve(FILE),
          new String(stored.readAllBytes(), UTF_8)
              .replace("1798780218800971000", startOf(agent.figures()))
              .replace("1798780219070872000", startOf(agent.links().get(0).figures()))
              .replace("1798780220073916453", Long.toString(Snapshot.now())));
    }

    assertSent(collect(), 20);
  }

  @Test
  void endedAgentIsSentOnceAndALaterNamesakeInFull() throws IOException {
    send(ended(folder, "a"), 1, "p", 3);
    assertSent(collect(), 3);

    send(ended(folder, "a"), 1, "p", 20);

    assertSent(collect(), 20);
    assertSent(collect(), 0);
  }

  @Test
  void failureIsListedAndCountedOnce() throws IOException {
    TapWriter tap = living(folder, "a");
    long link = tap.link(1, "UCX", "p");
    tap.failed(link, ErrorStatus.BACKEND);
    assertThat(collect().transfers()).hasSize(1);

    tap.failed(link, ErrorStatus.REMOTE_DISCONNECT);
    Snapshot second = collect();

    assertThat(second.transfers()).hasSize(1);
    assertThat(second.sum(Metrics.PEER_FAILURES)).isOne();
  }

  @Test
  void storeGoesOnFromItsLastTotals() throws IOException {
    Path store = Captures.copy("prometheus-mp", folder).get(0);
    FilePatch.patch(store, 24, System.nanoTime());
    FilePatch.patch(store, 752, 3);
    lives.add(Flock.tryLock(store).orElseThrow());
    assertThat(collect().sum(TX_BYTES)).isGreaterThanOrEqualTo(3);

    FilePatch.patch(store, 752, 23);

    assertThat(collect().sum(TX_BYTES)).isEqualTo(20);
  }

  @Test
  void eventsThatWaitedInARingAreAllSent() throws IOException {
    var ring = NixlAgent.start(folder.resolve("ring"), 16);
    send(living(folder, "a"), 1, "p", 3);
    ring.send(20);
    assertThat(collect().sum(TX_BYTES)).isEqualTo(23);

    ring.send(100);

    assertThat(collect().sum(TX_BYTES)).isEqualTo(100);
  }

  @Test
  void linkThatHadRetiredIsNotSentAgain() throws IOException {
    send(living(folder, "a"), 1, "p", 3);
    try (var first = new Run(List.of(folder), "collect.idle.ttl", "0s")) {
      assertSent(first.export(), 3);
      assertThat(first.export().points(PEER_BYTES)).isEmpty();
    }

    assertSent(collect(), 0);
  }

  @Test
  void peersThatCountedUnderOtherAreNotSentAgainUnderTheirNames() throws IOException {
    TapWriter tap = living(folder, "a");
    send(tap, 1, "p", 3);
    send(tap, 2, "q", 20);
    assertSent(collect("collect.peer.limit", "1"), 23);

    assertSent(collect(), 0);
    assertSent(collect("collect.peer.limit", "0"), 0);
  }

  @Test
  void agentsOfTheRemainderAreNotSentAgain() throws IOException {
    for (int i = 0; i < 6; i++) {
      send(ended(folder, "ended-" + i), 1, "p", 1);
    }
    assertThat(collect("collect.agent.limit", "16").sum(TX_BYTES)).isEqualTo(6);

    assertThat(collect("collect.agent.limit", "16").sum(TX_BYTES)).isZero();
    assertThat(collect().sum(TX_BYTES)).isZero();
    assertThat(collect("collect.agent.limit", "16").sum(TX_BYTES)).isZero();
  }

  @Test
  void addedFolderIsSentInFullAndTheRelabelledOneIsNot(@TempDir Path added) throws IOException {
    TapWriter tap = living(folder, "a");
    long link = send(tap, 1, "p", 3);
    send(living(added, "b"), 1, "p", 20);
    assertSent(collect(), 3);

    try (var both = new Run(List.of(folder, added))) {
      assertSent(both.export(), 20);
    }
    tap.done(link, TX, 100, 1, 2);
    try (var both = new Run(List.of(folder, added))) {
      assertSent(both.export(), 100);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "{\"version\":1,\"time\":", "{\"version\":2}"})
  void damagedFileMeansThatAllWasSent(String text) throws IOException {
    TapWriter tap = living(folder, "a");
    long link = send(tap, 1, "p", 3);
    Files.writeString(folder.resolve(FILE), text);

    try (var run = new Run(List.of(folder))) {
      tap.done(link, TX, 20, 1, 2);

      assertSent(run.export(), 20);
      assertThat(run.collector.problems().list().toString()).contains("Cannot read", FILE);
    }
  }

  @Test
  void linkInTheFilesPlaceIsNotFollowed(@TempDir Path elsewhere) throws IOException {
    Path target = Files.writeString(elsewhere.resolve("notes"), "mine");
    Files.createSymbolicLink(folder.resolve(FILE), target);
    send(living(folder, "a"), 1, "p", 3);

    assertSent(collect(), 0);
    assertThat(target).hasContent("mine");
  }

  @Test
  void collectorThatNeverStartedLeavesTheHistoryToTheNext() throws IOException {
    send(living(folder, "a"), 1, "p", 3);
    try (Collector collector = Collector.open(List.of(folder), Configuration.of(Map.of()))) {
      var ledger = new FolderLedger(collector);
      assertThat(ledger.recall("push")).isEmpty();
      ledger.enter("push", collector.snapshot());
    }

    assertSent(collect(), 3);
  }

  @Test
  void earlySnapshotConsumesAndDeletesNothing() throws IOException {
    long yesterday = (Snapshot.now() - Duration.ofDays(1).toNanos()) / 1000;
    TapWriter tap = ended(folder, "a").set(40, yesterday);
    send(tap, 1, "p", 3);
    var ring = NixlAgent.start(folder.resolve("ring"), 16);
    ring.send(20);

    try (Collector collector = Collector.open(List.of(folder), Configuration.of(Map.of()))) {
      assertSent(collector.earlySnapshot(), 3);
    }

    assertThat(tap.path()).exists();
    assertThat(ring.unread()).isEqualTo(4);
  }

  @Test
  void onlyAnExporterThatAskedHasAFileAndNoOtherUserReadsIt() throws IOException {
    TapWriter tap = living(folder, "a");

    try (var run = new Run(List.of(folder))) {
      run.ledger.enter("scraped", run.export());
    }

    assertThat(folder.toFile().list())
        .containsExactlyInAnyOrder(FILE, tap.path().toFile().getName());
    assertThat(Files.getPosixFilePermissions(folder.resolve(FILE)))
        .isEqualTo(PosixFilePermissions.fromString("rw-------"));
  }

  /** A collector with one exporter, which is called in the order in which a host calls it. */
  private static final class Run implements AutoCloseable {
    final Collector collector;
    final FolderLedger ledger;
    private final Deltas deltas = new Deltas();

    Run(List<Path> folders, String... setting) throws IOException {
      Configuration settings = Configuration.of(Map.of()).declaring(CollectorSettings.all());
      collector =
          Collector.open(
              folders, setting.length == 0 ? settings : settings.with(setting[0], setting[1]));
      ledger = new FolderLedger(collector);
      ledger.recall("push").ifPresent(deltas::next);
      collector.start();
    }

    Snapshot export() {
      Snapshot snapshot = collector.snapshot();
      ledger.enter("push", snapshot);
      return deltas.next(snapshot);
    }

    @Override
    public void close() {
      collector.close();
      letTheClockMove();
    }
  }

  private Snapshot collect(String... setting) throws IOException {
    try (var run = new Run(List.of(folder), setting)) {
      return run.export();
    }
  }

  private static String startOf(Figures figures) {
    return Long.toString(figures.points().get(0).startEpochNanos());
  }

  private static void assertSent(Snapshot increases, long bytes) {
    assertThat(increases.sum(TX_BYTES)).as("by agent").isEqualTo(bytes);
    assertThat(increases.sum(PEER_BYTES)).as("by peer").isEqualTo(bytes);
  }

  /** Sends to a new peer, and returns the key of its link. */
  private static long send(TapWriter tap, int index, String peer, long bytes) {
    long link = tap.link(index, "UCX", peer);
    tap.done(link, TX, bytes, 1, 2);
    return link;
  }

  /** A file's clock may lag a little, and what follows must be later than the last export by it. */
  private static void letTheClockMove() {
    long later = System.currentTimeMillis() + 20;
    await().pollInterval(Duration.ofMillis(5)).until(() -> System.currentTimeMillis() > later);
  }

  private static TapWriter ended(Path folder, String name) throws IOException {
    // The writer reads its two clocks far apart, which would make every link seem older than it is.
    TapWriter tap = TapWriter.start(folder, name, 7);
    return tap.set(40, Snapshot.now() / 1000).set(48, TapWriter.clock());
  }

  private TapWriter living(Path folder, String name) throws IOException {
    TapWriter tap = ended(folder, name);
    lives.add(Flock.tryLock(tap.path()).orElseThrow());
    return tap;
  }
}
