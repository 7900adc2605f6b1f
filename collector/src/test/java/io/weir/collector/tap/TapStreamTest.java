package io.weir.collector.tap;

import static io.weir.collector.ManualCollector.settings;
import static io.weir.spi.Direction.TX;
import static io.weir.spi.ErrorStatus.BACKEND;
import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;
import static org.awaitility.Awaitility.await;

import io.weir.collector.Collector;
import io.weir.core.Configuration;
import io.weir.core.ExporterHost;
import io.weir.jna.Flock;
import io.weir.spi.Cause;
import io.weir.spi.ExportLedger;
import io.weir.spi.Exporter;
import io.weir.spi.ExporterContext;
import io.weir.spi.ExporterProvider;
import io.weir.spi.Labels;
import io.weir.spi.ListedTransfer;
import io.weir.spi.Metrics;
import io.weir.spi.Snapshot;
import io.weir.spi.TransferScope;
import io.weir.testing.TapWriter;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What an exporter of transfers is given from tap files. A written file's queues hold 128. */
public final class TapStreamTest {
  private static final List<ListedTransfer> GIVEN = new CopyOnWriteArrayList<>();
  private static final AtomicLong MISSED = new AtomicLong();

  @TempDir Path folder;

  /** Keeps every transfer. */
  public static final class Keeper implements ExporterProvider, Exporter {
    @Override
    public String name() {
      return "keeper";
    }

    @Override
    public String description() {
      return "Keeps every transfer.";
    }

    @Override
    public int spiVersion() {
      return SPI_VERSION;
    }

    @Override
    public Exporter create(ExporterContext context) {
      return this;
    }

    @Override
    public TransferScope wantsTransfers() {
      return TransferScope.ALL;
    }

    @Override
    public void transfers(List<ListedTransfer> ended, long missed) {
      GIVEN.addAll(ended);
      MISSED.addAndGet(missed);
    }

    @Override
    public void export(Snapshot snapshot) {}
  }

  private record Running(Collector collector, ExporterHost host) implements AutoCloseable {
    @Override
    public void close() {
      collector.close();
      host.close();
    }
  }

  @BeforeEach
  void forget() {
    GIVEN.clear();
    MISSED.set(0);
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2})
  void transfersArriveWithoutAFlushWithTheirLinkTimeAndId(int version) throws IOException {
    TapWriter tap =
        version == 1 ? TapWriter.startVersion1(folder, "a", 1) : TapWriter.start(folder, "a", 1);
    try (Flock life = Flock.tryLock(tap.path()).orElseThrow();
        Running running = start()) {
      long link = tap.link(1, "UCX", "p");
      tap.done(link, TX, 4096, 1, 7);
      tap.failed(link, BACKEND, "req-1");
      tap.givenUp(link, "req-2");
      await().atMost(1, MINUTES).until(() -> GIVEN.size() == 3);

      assertThat(GIVEN)
          .extracting(it -> it.bytes(), it -> it.micros(), it -> it.cause(), it -> it.id())
          .containsExactlyInAnyOrder(
              tuple(4096L, 7L, Optional.empty(), Optional.empty()),
              tuple(1L, 1000L, Optional.of(Cause.BACKEND), Optional.of("req-1")),
              tuple(1L, 1000L, Optional.of(Cause.CANCELED), Optional.of("req-2")));
      assertThat(GIVEN)
          .allMatch(it -> it.link().equals(Labels.of("backend", "ucx").with("peer", "p")))
          .allMatch(it -> it.agent().equals(Labels.of("agent_name", "a").with("hostname", "node")))
          .allMatch(it -> Math.abs(Snapshot.now() - it.endEpochNanos()) < MINUTES.toNanos(2));
      assertThat(running.collector().snapshot().transfers())
          .as("the list, in which one that was given up is no failure")
          .hasSize(2)
          .isSubsetOf(GIVEN);
    }
  }

  @Test
  void whatWasLappedIsCountedAndGoodTransfersLapNoFailure() throws IOException {
    TapWriter tap = TapWriter.start(folder, "a", 1);
    long link = tap.link(1, "UCX", "p");
    IntStream.range(0, 130).forEach(i -> tap.failed(link, BACKEND, "req-" + i));
    IntStream.range(0, 5000).forEach(i -> tap.done(link, TX, 1, 1, 1));

    try (Running running = start()) {
      assertThat(running.host().flush()).isTrue();

      assertThat(GIVEN).hasSize(6 * 128);
      assertThat(ids()).hasSize(128).startsWith("req-2").endsWith("req-129");
      assertThat(MISSED).hasValue(5130 - 6 * 128);
      assertThat(running.host().snapshot().sum(Metrics.EXPORTER_EVENTS_SKIPPED))
          .isEqualTo(MISSED.get());
      await().atMost(1, MINUTES).until(() -> !running.host().status().problems().isEmpty());
      assertThat(running.host().status().problems().get(0)).contains("keeps only its latest");
    }
  }

  @Test
  void givenAndMissedAddUpWhileTheWriterRunsFlatOut() throws IOException {
    TapWriter tap = TapWriter.start(folder, "a", 1);
    long link = tap.link(1, "UCX", "p");
    try (Flock life = Flock.tryLock(tap.path()).orElseThrow();
        Running running = start()) {
      IntStream.rangeClosed(1, 500_000).forEach(i -> tap.done(link, TX, i, 1, i));
    }

    assertThat(GIVEN.size() + MISSED.get()).isEqualTo(500_000);
    assertThat(GIVEN).allMatch(it -> it.bytes() == it.micros());
    assertThat(GIVEN.stream().map(ListedTransfer::bytes).distinct()).hasSameSizeAs(GIVEN);
  }

  @Test
  void recordThatIsNeverFinishedIsCountedAndHoldsUpNoOther() throws IOException {
    TapWriter tap = TapWriter.start(folder, "a", 1);
    long link = tap.link(1, "UCX", "p");
    try (Flock life = Flock.tryLock(tap.path()).orElseThrow();
        Running running = start()) {
      tap.set(272, 1).failed(link, BACKEND, "later");

      await().atMost(1, MINUTES).until(() -> ids().contains("later") && MISSED.get() == 1);
    }
  }

  @Test
  void nextCollectorGivesOnlyWhatEndedSince() throws IOException {
    TapWriter ended = TapWriter.start(folder, "a", 1);
    ended.failed(ended.link(1, "UCX", "p"), BACKEND, "of the ended");
    TapWriter namesake = TapWriter.start(folder, "a", 2);
    long link = namesake.link(1, "UCX", "p");
    try (Flock life = Flock.tryLock(namesake.path()).orElseThrow()) {
      namesake.failed(link, BACKEND, "before");
      start().close();
      namesake.failed(link, BACKEND, "between");
      start().close();
      start().close();
    }

    assertThat(ids()).containsExactly("of the ended", "before", "between");
    assertThat(MISSED).hasValue(0);
  }

  @Test
  void storedBookmarkKeepsItsMeaning() throws IOException {
    TapWriter tap = TapWriter.start(folder, "a", 1);
    long link = tap.link(1, "UCX", "p");
    tap.failed(link, BACKEND, "read");
    tap.failed(link, BACKEND, "unread");
    Files.move(tap.path(), folder.resolve("weir.1.1000.0.tap"));
    // This is what a collector wrote for that name after the first failure.
    String slot = "95348c0c3d0f22dbba7e7060c1a049af" + "00".repeat(40) + "01" + "00".repeat(199);
    Files.write(folder.resolve(".weir.streamed"), HexFormat.of().parseHex(slot));

    start().close();

    assertThat(ids()).containsExactly("unread");
  }

  @Test
  void bookmarkOfADeletedFileIsUsedAgain() throws IOException {
    for (int pid = 1; pid <= 3; pid++) {
      TapWriter tap = TapWriter.start(folder, "a", pid);
      tap.failed(tap.link(1, "UCX", "p"), BACKEND, "req-" + pid);
      start().close();
      Files.deleteIfExists(tap.path());
    }

    assertThat(ids()).containsExactly("req-1", "req-2", "req-3");
    assertThat(folder.resolve(".weir.streamed")).hasSize(256);
  }

  @Test
  void withoutBookmarksOnlyLaterTransfersAreGivenAndThatIsSaid() throws IOException {
    Files.createDirectory(folder.resolve(".weir.streamed"));
    TapWriter tap = TapWriter.start(folder, "a", 1).set(40, 1);
    long link = tap.link(1, "UCX", "p");
    tap.failed(link, BACKEND, "before");
    try (Flock life = Flock.tryLock(tap.path()).orElseThrow();
        Running running = start()) {
      tap.failed(link, BACKEND, "after");

      assertThat(running.host().status().problems()).singleElement().asString().contains("miss");
    }
    assertThat(ids()).containsExactly("after");
  }

  @Test
  void absurdCountsOverflowNothing() throws IOException {
    for (int pid = 1; pid <= 20; pid++) {
      TapWriter.start(folder, "a" + pid, pid).set(272, -1);
    }

    try (Running running = start()) {
      assertThat(running.host().flush()).isTrue();
    }
    assertThat(MISSED).hasPositiveValue();
  }

  @Test
  void hiddenIdsAreNotGiven() throws IOException {
    TapWriter tap = TapWriter.start(folder, "a", 1);
    tap.failed(tap.link(1, "UCX", "p"), BACKEND, "private");

    start(settings("exporter", "keeper", "transfer.ids", "none")).close();

    assertThat(GIVEN).singleElement().matches(it -> it.id().isEmpty());
  }

  @Test
  void withNoReaderNoBookmarkIsMade() throws IOException {
    TapWriter tap = TapWriter.start(folder, "a", 1);
    tap.failed(tap.link(1, "UCX", "p"), BACKEND);

    start(settings()).close();

    assertThat(folder.resolve(".weir.streamed")).doesNotExist();
  }

  private static List<String> ids() {
    return GIVEN.stream().flatMap(it -> it.id().stream()).toList();
  }

  private Running start() throws IOException {
    return start(settings("exporter", "keeper"));
  }

  private Running start(Configuration settings) throws IOException {
    Collector collector = Collector.open(List.of(folder), settings);
    var host =
        ExporterHost.start(
            collector, settings, collector.problems(), ExportLedger.NONE, collector.feed());
    collector.start();
    return new Running(collector, host);
  }
}
