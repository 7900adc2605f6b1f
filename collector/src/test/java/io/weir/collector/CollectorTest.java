package io.weir.collector;

import static io.weir.collector.ManualCollector.agents;
import static io.weir.collector.ManualCollector.files;
import static io.weir.collector.ManualCollector.settings;
import static io.weir.spi.Metrics.COLLECTOR_FILES;
import static io.weir.spi.Metrics.COLLECTOR_LAST_ACTIVITY;
import static io.weir.spi.Metrics.COLLECTOR_RESTARTS;
import static io.weir.spi.Metrics.COLLECTOR_RING_FULL;
import static io.weir.spi.Metrics.COLLECTOR_UNKNOWN_EVENTS;
import static io.weir.spi.Metrics.TX_BYTES;
import static io.weir.spi.Metrics.TX_REQUESTS;
import static io.weir.spi.Metrics.XFER_POST_TIME;
import static io.weir.spi.Metrics.XFER_TIME_HISTOGRAM;
import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;
import static org.awaitility.Awaitility.await;

import io.weir.collector.kind.CollectorContext;
import io.weir.spi.Direction;
import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import io.weir.spi.Snapshot;
import io.weir.testing.Captures;
import io.weir.testing.Child;
import io.weir.testing.FilePatch;
import io.weir.testing.Logs;
import io.weir.testing.NixlAgent;
import io.weir.testing.Scrape;
import io.weir.testing.TapWriter;
import java.io.IOException;
import java.net.URI;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.LongSupplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

final class CollectorTest {
  @TempDir Path folder;

  @ParameterizedTest
  @MethodSource("io.weir.testing.Captures#readable")
  void reproducesWhatNixlReadFromItsOwnFiles(String capture) throws IOException {
    List<Path> files = Captures.copy(capture, folder);

    try (var collector = new ManualCollector(folder, "mp.stale.ttl", "inf")) {
      collector.snapshot();
      Snapshot again = collector.snapshot();

      assertThat(Captures.comparable(Scrape.of(again), capture))
          .isEqualTo(Captures.expected(capture));
      assertThat(again.sum(COLLECTOR_UNKNOWN_EVENTS)).isZero();
      assertThat(again.sum(COLLECTOR_RESTARTS)).isZero();
      assertThat(files(again, "exported")).isEqualTo(files.size());
    }
  }

  @Test
  void missingFolderCountsNoFilesAndIsPickedUpByItselfWhenItComes() throws IOException {
    Path later = folder.resolve("later");
    try (Collector collector = Collector.open(List.of(later), settings())) {
      collector.start();
      assertThat(collector.snapshot().points(COLLECTOR_FILES))
          .isNotEmpty()
          .allMatch(point -> point.value() == 0);
      assertThat(later).doesNotExist();

      var agent = NixlAgent.start(Files.createDirectory(later).resolve("a"), 16);
      for (int i = 0; i < 5; i++) {
        agent.send(100);
        await().atMost(Duration.ofMinutes(1)).until(() -> agent.unread() == 0);
      }

      assertThat(collector.snapshot().sum(TX_BYTES)).isEqualTo(500);
    }
  }

  @Test
  void threadsOutliveAFullHeapWhichIsThenReported() throws IOException {
    var agent = NixlAgent.start(folder.resolve("a"), 16);
    Thread test = Thread.currentThread();
    Set<Thread> struck = ConcurrentHashMap.newKeySet();
    LongSupplier clock =
        () -> {
          if (Thread.currentThread() != test && struck.add(Thread.currentThread())) {
            throw new OutOfMemoryError();
          }
          return System.nanoTime();
        };
    try (Logs logs = Logs.capture();
        Collector collector =
            Collector.open(List.of(folder), new CollectorContext(settings(), clock))) {
      collector.start();
      await().atMost(Duration.ofMinutes(1)).until(() -> logs.warnings().size() == 2);
      var later = NixlAgent.start(folder.resolve("b"), 16);
      agent.send(1);
      later.send(10);
      await().atMost(Duration.ofMinutes(1)).until(() -> agent.unread() + later.unread() == 0);

      assertThat(collector.snapshot().sum(TX_BYTES)).isEqualTo(11);
      assertThat(struck).isNotEmpty().allMatch(Thread::isAlive);
      assertThat(logs.warnings())
          .as("one for each thread")
          .hasSameSizeAs(struck)
          .allSatisfy(line -> assertThat(line).contains("goes on trying", "-Xmx"));
    }
  }

  @Test
  void consumesNothingBeforeStartOrAfterCloseAndTheNextCollectorGoesOn() throws IOException {
    var agent = NixlAgent.start(folder.resolve("a"), 16);
    agent.send(1);
    Collector.open(List.of(folder), settings()).close();
    assertThat(agent.unread()).isEqualTo(4);

    Collector first = Collector.open(List.of(folder), settings());
    first.start();
    agent.send(10);
    first.close();
    first.close();
    agent.send(100);

    assertThat(first.snapshot().sum(TX_BYTES)).isEqualTo(11);
    try (var second = new ManualCollector(folder)) {
      assertThat(second.sum(TX_BYTES, "a")).isEqualTo(100);
      assertThat(second.sum(COLLECTOR_RESTARTS, "a")).isZero();
    }
  }

  @Test
  void ringOfAnEndedTappedAgentDoesNotCountAgainAfterAnEarlySnapshot() throws IOException {
    TapWriter tap = TapWriter.start(folder, "a", 1);
    tap.done(tap.link(1, "UCX", "p"), Direction.TX, 7, 0, 1);
    NixlAgent.start(folder.resolve("a"), 16).send(7);

    try (Collector collector = Collector.open(List.of(folder), settings("collect.grace", "0"))) {
      assertThat(collector.earlySnapshot().sum(TX_BYTES)).isEqualTo(7);
      collector.consume();

      assertThat(collector.snapshot().sum(TX_BYTES)).isEqualTo(7);
      assertThat(collector.snapshot().sum(TX_BYTES)).isEqualTo(7);
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1, 2, 3})
  void fullRingIsReportedOnceAndATransferCutAnywhereHarmsNothingLater(int errors)
      throws IOException {
    var agent = NixlAgent.start(folder.resolve("a"), 8);
    try (Logs logs = Logs.capture();
        var collector = new ManualCollector(folder)) {
      for (int i = 0; i < errors; i++) {
        agent.event(10, 1);
      }
      agent.send(1);
      int fitted = agent.send(10);
      assertThat(fitted).isEqualTo(3 - errors);
      assertThat(collector.sum(COLLECTOR_RING_FULL, "a")).isEqualTo(1);

      agent.send(100);

      assertThat(collector.sum(TX_BYTES, "a")).isEqualTo(fitted == 3 ? 111 : 101);
      assertThat(collector.sum(TX_REQUESTS, "a")).isEqualTo(2);
      assertThat(collector.sum(XFER_TIME_HISTOGRAM, "a")).isEqualTo(fitted >= 2 ? 3 : 2);
      assertThat(collector.sum(XFER_POST_TIME, "a")).isEqualTo(fitted >= 1 ? 15 : 10);

      agent.send(1);
      agent.send(1);
      assertThat(collector.sum(COLLECTOR_RING_FULL, "a")).isEqualTo(2);
      assertThat(logs.warnings())
          .singleElement()
          .asString()
          .contains("NIXL_TELEMETRY_BUFFER_SIZE=262144", "NIXL_TELEMETRY_RUN_INTERVAL=10");
    }
  }

  @Test
  void unknownEventsAreCountedAndHugeValuesSaturate() throws IOException {
    var agent = NixlAgent.start(folder.resolve("a"), 16);
    agent.event(21, 5);
    agent.event(-1, 5);
    agent.send(-1);
    agent.send(7);

    try (var collector = new ManualCollector(folder)) {
      assertThat(collector.sum(COLLECTOR_UNKNOWN_EVENTS, "a")).isEqualTo(2);
      assertThat(collector.sum(TX_BYTES, "a")).isEqualTo(Long.MAX_VALUE);
      assertThat(collector.sum(TX_REQUESTS, "a")).isEqualTo(2);
    }
  }

  @Test
  void ringFiveAndStoreTwoKeepDroppedPhasesApartFromDroppedEvents() throws IOException {
    var agent = NixlAgent.start(folder.resolve("ring"), 16);
    FilePatch.patch(folder.resolve("ring"), 16, 5L | (5L << 32));
    agent.event(20, 3);
    agent.event(21, 40);
    agent.event(22, 1);
    agent.send(7);
    ByteBuffer store = ByteBuffer.allocate(7088).order(LITTLE_ENDIAN);
    store.put("NIXLMPS1".getBytes(UTF_8)).putInt(2).putInt(22).put(48, "store".getBytes(UTF_8));
    store.putLong(40, 1).putDouble(496, 10).putLong(752, 7).putLong(928, 7);
    store.putLong(752 + 8 * 20, 3).putLong(752 + 8 * 21, 40);
    store.putLong(1104 + 264 * 6 + 8, 1).putLong(6912 + 8 * 6, 40);
    Files.write(folder.resolve("nixl.1.2.0.mmap"), store.array());

    try (var collector = new ManualCollector(folder, "mp.stale.ttl", "inf")) {
      for (String name : List.of("ring", "store")) {
        assertThat(collector.sum(Metrics.TRACE_PHASES_DROPPED, name)).isEqualTo(3);
        assertThat(collector.sum(Metrics.EVENTS_DROPPED, name)).isEqualTo(40);
        assertThat(collector.sum(TX_BYTES, name)).isEqualTo(7);
        assertThat(collector.sum(Metrics.TX_LAST_BYTES, name)).isEqualTo(7);
      }
      assertThat(collector.snapshot().points(XFER_TIME_HISTOGRAM))
          .hasSize(2)
          .allMatch(point -> point.value() == 1 && point.histogram().sum() == 40);
      assertThat(collector.sum(COLLECTOR_UNKNOWN_EVENTS, "ring")).isOne();
    }
  }

  @Test
  void enabledMetricsFiltersRingsAndStoresAlike() throws IOException {
    Captures.copy("prometheus-mp", folder);
    NixlAgent.start(folder.resolve("a"), 16).send(7);

    try (var collector =
        new ManualCollector(folder, "mp.stale.ttl", "inf", "enabled.metrics", "agent_rx_bytes")) {
      Snapshot snapshot = collector.snapshot();

      assertThat(agents(snapshot)).hasSize(4);
      assertThat(Metrics.nixl())
          .filteredOn(family -> snapshot.sum(family) > 0)
          .containsExactly(Metrics.RX_BYTES, Metrics.RX_LAST_BYTES);
    }
  }

  @Test
  void lastActivityAppearsWithTheFirstEvent() throws IOException {
    var agent = NixlAgent.start(folder.resolve("a"), 16);
    try (var collector = new ManualCollector(folder)) {
      assertThat(collector.snapshot().points(COLLECTOR_LAST_ACTIVITY)).isEmpty();
      long before = Instant.now().getEpochSecond();

      agent.send(1);

      assertThat(collector.sum(COLLECTOR_LAST_ACTIVITY, "a"))
          .isBetween(before, Instant.now().getEpochSecond());
    }
  }

  @Test
  void equalNamesInTwoFoldersStayDistinctAndOneFolderSpelledTwiceIsOne() throws IOException {
    Path one = Files.createDirectory(folder.resolve("one"));
    Path two = Files.createDirectory(folder.resolve("two"));
    Path link = Files.createSymbolicLink(folder.resolve("link"), one);
    NixlAgent.start(one.resolve("a"), 16).send(1);
    NixlAgent.start(two.resolve("a"), 16).send(20);

    try (var collector = new ManualCollector(List.of(one, two, link, two.resolve(".")))) {
      Snapshot snapshot = collector.snapshot();

      assertThat(agents(snapshot)).containsExactly("a", "a");
      assertThat(snapshot.sum(TX_BYTES, Labels.of("folder", one.toString()))).isEqualTo(1);
      assertThat(snapshot.sum(TX_BYTES, Labels.of("folder", two.toString()))).isEqualTo(20);
    }
  }

  @Test
  void secondCollectorIsRefusedAndHoldsNoLockAfterwards() throws IOException {
    Path taken = Files.createDirectory(folder.resolve("taken"));
    Path free = Files.createDirectory(folder.resolve("free"));

    try (var first = new ManualCollector(taken)) {
      assertThatIOException()
          .isThrownBy(() -> Collector.open(List.of(free, taken), settings()))
          .withMessageContainingAll(taken.toString(), "another collector has it");
      new ManualCollector(free).close();
    }
    assertThat(taken).isEmptyDirectory();
  }

  @Test
  void folderThatAppearsUnderTwoCollectorsIsReadByOne() throws IOException {
    Path later = folder.resolve("later");
    try (Logs logs = Logs.capture();
        var first = new ManualCollector(later);
        var second = new ManualCollector(later)) {
      NixlAgent.start(Files.createDirectory(later).resolve("a"), 16).send(1);

      assertThat(agents(first.snapshot())).containsExactly("a");
      assertThat(agents(second.snapshot())).isEmpty();
      assertThat(agents(second.snapshot())).isEmpty();
      assertThat(logs.warnings()).singleElement().asString().contains("another collector");
    }
  }

  @Test
  void staleStoreIsCountedAndKept() throws IOException {
    List<Path> stores = Captures.copy("prometheus-mp", folder);
    Files.createFile(folder.resolve("nixl-owner.0.0.0.0:9090.lock"));
    Files.writeString(folder.resolve(".weir.7.1798218001833520.0"), "WEIR-TAP".repeat(100));
    for (Path store : stores) {
      FilePatch.patch(store, 24, System.nanoTime() - Duration.ofDays(1).toNanos());
    }
    FilePatch.patch(stores.get(0), 24, System.nanoTime());

    try (var collector = new ManualCollector(folder, "mp.stale.ttl", "1h")) {
      Snapshot snapshot = collector.snapshot();

      assertThat(files(snapshot, "exported")).isEqualTo(1);
      assertThat(files(snapshot, "stale")).isEqualTo(2);
      assertThat(files(snapshot, "skipped")).isZero();
      assertThat(snapshot.points(COLLECTOR_LAST_ACTIVITY)).hasSize(1);
    }
    assertThat(stores).allMatch(Files::exists);
  }

  @Test
  void interruptedScraperClosesNoRing() throws IOException {
    var agent = NixlAgent.start(folder.resolve("a"), 16);
    try (var collector = new ManualCollector(folder)) {
      agent.send(3);

      Thread.currentThread().interrupt();
      long bytes = collector.sum(TX_BYTES, "a");

      assertThat(Thread.interrupted()).isTrue();
      assertThat(bytes).isEqualTo(3);
    }
  }

  @Test
  void interruptedThreadsGoBackToPausing() throws IOException {
    try (Collector collector = Collector.open(List.of(folder), ManualCollector.settings())) {
      collector.start();
      List<Thread> threads =
          Thread.getAllStackTraces().keySet().stream()
              .filter(thread -> thread.getName().startsWith("weir-collector-"))
              .toList();

      threads.forEach(Thread::interrupt);

      assertThat(threads).isNotEmpty();
      await()
          .atMost(Duration.ofMinutes(1))
          .until(() -> threads.stream().noneMatch(it -> it.isAlive() && it.isInterrupted()));
    }
  }

  @Test
  void namesSurviveWithNoLocale() throws Exception {
    Path ring = folder.resolve("plain");
    for (String name : List.of("d%C3%A9code-%E8%A7%A3%2541", "bad%FF", "a%22%5C%0Ab")) {
      NixlAgent.start(ring, 16);
      Files.move(ring, Path.of(URI.create(folder.toUri() + name)));
    }
    ProcessBuilder command = Child.java(List.of(), PrintNames.class, folder.toString());
    command.environment().keySet().removeIf(name -> name.matches("LANG.*|LC_.*"));

    try (Child child = Child.start(command)) {
      assertThat(child.awaitExit()).as("%s", child).isZero();
      assertThat(child.out()).isEqualTo("[a\"\\\nb, bad%FF, d\u00e9code-\u89e3%41]");
    }
  }

  static final class PrintNames {
    public static void main(String[] args) throws IOException {
      try (var collector = new ManualCollector(Path.of(args[0]))) {
        String names = agents(collector.snapshot()).toString();
        System.out.write(names.getBytes(UTF_8));
        System.out.flush();
      }
    }
  }
}
