package io.weir.collector.tap;

import static io.weir.collector.ManualCollector.agents;
import static io.weir.collector.ManualCollector.files;
import static io.weir.collector.ManualCollector.settings;
import static io.weir.spi.Direction.TX;
import static io.weir.spi.Metrics.AGENT_STATE;
import static io.weir.spi.Metrics.PEER_BYTES;
import static io.weir.spi.Metrics.TX_BYTES;
import static io.weir.testing.FilePatch.patch;
import static io.weir.testing.TapWriter.clock;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assumptions.assumeThat;
import static org.awaitility.Awaitility.await;

import io.weir.collector.Inspections;
import io.weir.collector.Inspector;
import io.weir.collector.ManualCollector;
import io.weir.collector.kind.Inspection;
import io.weir.jna.Flock;
import io.weir.nixl.store.Store;
import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import io.weir.spi.Point;
import io.weir.spi.Snapshot;
import io.weir.testing.Captures;
import io.weir.testing.Child;
import io.weir.testing.Logs;
import io.weir.testing.NixlAgent;
import io.weir.testing.TapWriter;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Tapped agents and their peers, as they come and go under a collector. */
final class TapLifeTest {
  private static final Duration PAST_GRACE = Duration.ofSeconds(121);
  private static final Labels ENDED = Labels.of("state", "ended");

  private final List<Flock> lives = new ArrayList<>();
  @TempDir Path folder;

  @AfterEach
  void endAll() {
    lives.forEach(Flock::close);
  }

  @Test
  void agentStaysWhileItLivesAndItsFileGoesAGraceAfterItsEnd() throws IOException {
    TapWriter tap = live("a");
    long link = tap.link(1, "UCX", "p");
    tap.open(link, clock(), clock(), new byte[0]);
    try (Logs logs = Logs.capture();
        var collector = new ManualCollector(folder)) {
      collector.snapshot();
      assertThat(agents(collector.after(Duration.ofDays(1)))).containsExactly("a");
      tap.done(link, TX, 7, 0, 1);
      endAll();

      Snapshot last = collector.after(Duration.ofDays(1));

      assertThat(last.sum(TX_BYTES)).isEqualTo(7);
      assertThat(last.sum(AGENT_STATE, ENDED)).isOne();
      assertThat(last.sum(Metrics.PEER_IN_FLIGHT)).isZero();
      assertThat(last.transfers()).singleElement().returns(7L, it -> it.bytes());
      assertThat(collector.after(Duration.ofSeconds(119)).sum(Metrics.PEER_ABANDONED)).isOne();
      assertThat(tap.path()).exists();
      assertThat(agents(collector.after(Duration.ofSeconds(2)))).containsExactly("a");
      assertThat(folder).isEmptyDirectory();
      assertThat(logs.warnings()).isEmpty();
    }
  }

  @Test
  void destroyedAgentHasEndedThoughItsProcessHoldsTheLock() throws IOException {
    live("a").set(72, clock());
    try (var collector = new ManualCollector(folder)) {
      assertThat(collector.snapshot().sum(AGENT_STATE, ENDED)).isOne();
    }
  }

  @Test
  void stoppedProcessIsSeenOnlyInItsOwnNamespace() throws Exception {
    Path own = Path.of("/proc/self/ns/pid");
    assumeThat(own).exists();
    long namespace = (Long) Files.getAttribute(own, "unix:ino");
    try (Child process = Child.start(Child.command("sh", "-c", "kill -STOP $$"));
        var collector = new ManualCollector(folder)) {
      live("here").set(16, process.process().pid()).set(24, namespace);
      live("elsewhere").set(16, process.process().pid()).set(24, namespace + 1);
      Labels stopped = Labels.of("state", "stopped");

      await()
          .atMost(Duration.ofMinutes(1))
          .until(() -> collector.snapshot().sum(AGENT_STATE, stopped) > 0);

      Labels running = Labels.of("state", "running").with("agent_name", "elsewhere");
      assertThat(collector.snapshot().sum(AGENT_STATE, running)).isOne();
      process.process().destroyForcibly();
    }
  }

  @Test
  void namesakesAreNumberedAndKeepTheirNumbers() throws IOException {
    TapWriter first = TapWriter.start(folder, "a", 9);
    TapWriter second = live("a");
    first.done(first.link(1, "UCX", "p"), TX, 1, 0, 1);
    second.done(second.link(1, "UCX", "p"), TX, 20, 0, 1);
    try (var collector = new ManualCollector(folder)) {
      assertThat(collector.snapshot().points(TX_BYTES)).hasSize(2);

      Snapshot later = collector.after(PAST_GRACE);

      assertThat(later.sum(TX_BYTES)).isEqualTo(21);
      assertThat(later.sum(TX_BYTES, Labels.of("agent_instance", "1"))).isEqualTo(20);
    }
  }

  @Test
  void namesakeKeepsItsSeriesWhenTheCollectorRestartsAfterItsPredecessorHasGone()
      throws IOException {
    TapWriter first = TapWriter.start(folder, "a", 9);
    first.done(first.link(1, "UCX", "p"), TX, 100, 0, 1);
    TapWriter second = live("a");
    second.done(second.link(1, "UCX", "p"), TX, 1_000_000, 0, 1);
    try (var collector = new ManualCollector(folder)) {
      collector.after(PAST_GRACE);
    }
    assertThat(first.path()).doesNotExist();

    try (Logs logs = Logs.capture();
        var collector = new ManualCollector(folder)) {
      assertThat(collector.snapshot().points(TX_BYTES))
          .singleElement()
          .returns(Optional.of("1"), point -> point.labels().get("agent_instance"))
          .returns(1_000_000L, Point::value);
      assertThat(logs.warnings()).isEmpty();
    }
  }

  @Test
  void otherDoesNotLeapWhenTheNextCollectorFoldsAnOldBusyLink() throws IOException {
    TapWriter tap = live("a").set(40, (Snapshot.now() - Duration.ofHours(1).toNanos()) / 1000);
    tap.done(tap.link(1, "UCX", "first"), TX, 1, 0, 1);
    long busy = tap.link(2, "UCX", "busy");
    tap.done(busy, TX, 1_000_000, 0, 1);
    try (var collector = new ManualCollector(folder, "collect.peer.limit", "1")) {
      assertThat(bytes(collector.snapshot())).isEqualTo(Map.of("first", 1L, "other", 0L));

      tap.done(busy, TX, 20, 0, 1);

      assertThat(bytes(collector.snapshot())).isEqualTo(Map.of("first", 1L, "other", 20L));
    }
  }

  @Test
  void linksToPeersThatHaveRestartedRetireAndOneThatReturnsGoesOn() throws IOException {
    TapWriter tap = live("a");
    long first = tap.link(1, "UCX", "peer-1");
    tap.done(first, TX, 1, 0, 1);
    try (var collector = new ManualCollector(folder)) {
      Point before = collector.snapshot().points(PEER_BYTES).get(0);
      for (int restart = 2; restart <= 30; restart++) {
        tap.done(tap.link(restart, "UCX", "peer-" + restart), TX, 20, 0, 1);
        collector.after(Duration.ofMinutes(15));
      }
      assertThat(bytes(collector.snapshot())).containsOnlyKeys("peer-30");

      tap.done(first, TX, 300, 0, 1);

      assertThat(collector.snapshot().points(PEER_BYTES).get(0))
          .returns(before.labels(), Point::labels)
          .returns(before.startEpochNanos(), Point::startEpochNanos)
          .returns(301L, Point::value);
    }
  }

  @Test
  void manyTransfersStuckOnOnePeerDoNotHideAnothersFromTheList() throws IOException {
    TapWriter tap = live("a");
    long hung = tap.link(1, "UCX", "hung");
    for (int i = 0; i < 100; i++) {
      tap.open(hung, clock() - 9_000_000, clock(), new byte[0]);
    }
    tap.open(tap.link(2, "UCX", "second"), clock() - 1_000_000, clock(), new byte[0]);
    try (var collector = new ManualCollector(folder)) {
      assertThat(collector.snapshot().transfers())
          .hasSize(32)
          .last()
          .returns("second", it -> it.peer());
    }
  }

  @Test
  void ringAndStoreOfATappedAgentNeverCountButALaterAgentsEventsDo() throws IOException {
    Path own = Files.createDirectory(folder.resolve("own"));
    Path taps = Files.createDirectory(folder.resolve("taps"));
    List<Path> stores = Captures.copy("prometheus-mp", own);
    Files.delete(stores.get(1));
    Files.delete(stores.get(2));
    String name = Store.read(stores.get(0)).agentName();
    patch(stores.get(0), 16, 77);
    var ring = NixlAgent.start(own.resolve(name), 8);
    TapWriter tap = TapWriter.start(taps, name, 77);
    tap.done(tap.link(1, "UCX", "p"), TX, 7, 0, 1);
    ring.send(7);
    ring.send(7);

    var found = new Inspections();
    Inspector.inspect(List.of(own, taps), settings(), found);
    assertThat(found.files).singleElement().returns(tap.path(), Inspection::file);
    assertThat(found.notes).hasSize(2).allMatch(note -> note.contains("counts the same agent"));
    try (Logs logs = Logs.capture();
        var collector = new ManualCollector(List.of(own, taps), "mp.stale.ttl", "inf")) {
      Snapshot all = collector.snapshot();
      assertThat(all.points(TX_BYTES)).singleElement().returns(7L, Point::value);
      assertThat(files(all, "idle")).isEqualTo(2);

      NixlAgent.start(own.resolve(name), 8).send(300);

      assertThat(collector.snapshot().sum(TX_BYTES)).isEqualTo(307);
      assertThat(collector.after(PAST_GRACE).sum(TX_BYTES)).isEqualTo(307);
      assertThat(logs.warnings()).isEmpty();
    }
  }

  @Test
  void peersPastTheLimitCountAsOtherUntilAnIdleOnesPlaceIsFree() throws IOException {
    TapWriter a = live("a");
    TapWriter b = live("b");
    long idle = a.link(1, "UCX", "idle");
    long busy = a.link(2, "UCX", "busy");
    a.done(idle, TX, 1, 0, 1);
    try (Logs logs = Logs.capture();
        var collector = new ManualCollector(folder, "collect.peer.limit", "2")) {
      collector.snapshot();
      long late = b.link(1, "UCX", "late");
      b.done(late, TX, 20, 0, 1);
      Snapshot crowded = collector.snapshot();
      assertThat(bytes(crowded)).isEqualTo(Map.of("idle", 1L, "busy", 0L, "other", 20L));
      assertThat(crowded.sum(Metrics.PEERS_FOLDED)).isOne();
      assertThat(logs.warnings()).singleElement().asString().contains("collect.peer.limit");

      a.done(busy, TX, 4000, 0, 1);
      b.done(late, TX, 300, 0, 1);

      assertThat(bytes(collector.after(PAST_GRACE)))
          .isEqualTo(Map.of("busy", 4000L, "other", 20L, "late", 300L));
    }
  }

  @Test
  void seriesNeverFallWhenTheTapReusesALink() throws IOException {
    TapWriter tap = live("a");
    tap.done(tap.link(1, "UCX", "gone"), TX, 1, 0, 1);
    tap.done(tap.link(2, "UCX", "twice"), TX, 20, 0, 1);
    tap.done(tap.link(3, "UCX", "twice"), TX, 300, 0, 1);
    tap.done(tap.link(4, "UCX", "folded"), TX, 4000, 0, 1);
    try (var collector = new ManualCollector(folder, "collect.peer.limit", "2")) {
      collector.snapshot();

      tap.link(1, "UCX", "twice");
      tap.done(tap.link(2, "UCX", "twice"), TX, 5, 0, 1);
      tap.done(tap.link(4, "UCX", "new"), TX, 6, 0, 1);

      assertThat(bytes(collector.snapshot()))
          .isEqualTo(Map.of("gone", 1L, "twice", 325L, "other", 4006L));
      assertThat(bytes(collector.after(PAST_GRACE))).containsOnlyKeys("twice", "other");
    }
  }

  @Test
  void liveAgentPastTheLimitWaitsOnlyUntilAnotherEnds() throws IOException {
    live("first");
    live("second");
    try (Logs logs = Logs.capture();
        var collector = new ManualCollector(folder, "collect.agent.limit", "8")) {
      assertThat(agents(collector.snapshot())).containsExactly("first");
      assertThat(logs.warnings()).singleElement().asString().contains("collect.agent.limit");

      lives.remove(0).close();

      assertThat(agents(collector.snapshot())).containsExactly("second", "(earlier)");
    }
  }

  @Test
  void deletedFileOfALiveAgentIsReportedOnce() throws IOException {
    TapWriter tap = live("a");
    try (Logs logs = Logs.capture();
        var collector = new ManualCollector(folder)) {
      Files.delete(tap.path());
      collector.snapshot();

      assertThat(collector.snapshot().sum(AGENT_STATE, ENDED)).isOne();
      assertThat(logs.warnings()).singleElement().asString().contains(tap.path() + " was deleted");
    }
  }

  private TapWriter live(String name) throws IOException {
    TapWriter tap = TapWriter.start(folder, name, 10);
    lives.add(Flock.tryLock(tap.path()).orElseThrow());
    return tap;
  }

  private static Map<String, Long> bytes(Snapshot snapshot) {
    return snapshot.points(PEER_BYTES).stream()
        .collect(toMap(point -> point.labels().get("peer").orElseThrow(), Point::value, Long::sum));
  }
}
