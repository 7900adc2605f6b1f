package io.weir.collector.tap;

import static io.weir.collector.ManualCollector.files;
import static io.weir.spi.Direction.RX;
import static io.weir.spi.Direction.TX;
import static io.weir.testing.TapWriter.clock;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;

import io.weir.collector.ManualCollector;
import io.weir.jna.Flock;
import io.weir.spi.Descriptor;
import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import io.weir.spi.Operation;
import io.weir.spi.Point;
import io.weir.spi.Snapshot;
import io.weir.testing.Logs;
import io.weir.testing.TapWriter;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What a tap file of version 2 tells of the calls around transfers, and of its agent's end. */
final class LinkLifeTest {
  private static final long SECOND = 1_000_000;
  private static final byte[] NO_ID = {};

  @TempDir Path folder;
  private TapWriter tap;
  private Flock life;
  private long link;

  @BeforeEach
  void start() throws IOException {
    tap = TapWriter.start(folder, "a", 4711);
    life = Flock.tryLock(tap.path()).orElseThrow();
    link = tap.link(1, "UCX", "p");
  }

  @AfterEach
  void end() {
    life.close();
  }

  @Test
  void countersGoToTheMetricsThatTheFileNames() throws IOException {
    tap.describe("counter calls 8 agent_operation_failures_total operation=register cause=*")
        .describe("counter lanes 80 agent_handles")
        .describe("counter links 600 agent_peer_notifications_sent_total")
        .describe("counter tallies 64 agent_peer_notifications_sent_total")
        .describe("counter links 608 agent_peer_given_up_total");
    tap.set(tap.callsAt() + 8 + 8 * 2, 4).set(tap.laneAt(0) + 80, 70_000);
    tap.set(tap.laneAt(3) + 80, -7).set(tap.linkAt(link) + 600, 1);
    tap.set(tap.tallyAt(link, RX) + 64, 20).setting("UCX_TLS", "tcp,self");

    Snapshot read = read();

    assertThat(values(read, Metrics.OPERATION_FAILURES)).isEqualTo(Map.of("register backend", 4L));
    assertThat(read.sum(Metrics.HANDLES)).isEqualTo(69_993);
    assertThat(values(read, Metrics.PEER_NOTIFICATIONS_SENT)).isEqualTo(Map.of("ucx p", 21L));
    assertThat(read.points(Metrics.PEER_GIVEN_UP)).isEmpty();
    assertThat(values(read, Metrics.AGENT_SETTING_INFO)).containsOnlyKeys("UCX_TLS tcp,self");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "a line of a later tap",
        "counter links 600 agent_peer_of_a_later_tap_total",
        "counter nowhere 600 agent_peer_operations_total operation=poll",
        "counter links 768 agent_peer_operations_total operation=poll",
        "counter links 600 agent_peer_operations_total",
        "counter links 600 agent_peer_operations_total operation=poll hostname=b",
        "counter lanes 80 agent_peer_operations_total operation=poll",
        "counter links 600 agent_peer_xfer_time_micros direction=rx"
      })
  void lineThatIsNotUnderstoodIsPassedOver(String line) throws IOException {
    tap.describe(line).set(tap.linkAt(link) + 600, 1).set(tap.laneAt(0) + 80, 1);
    tap.done(link, RX, 7, 0, 1);

    Snapshot read = read();

    assertThat(read.points(Metrics.PEER_OPERATIONS)).isEmpty();
    assertThat(read.sum(Metrics.PEER_BYTES, RX.labels())).isEqualTo(7);
    assertThat(read.sum(Metrics.COLLECTOR_UNREAD_TAPS)).isZero();
  }

  @ParameterizedTest
  @CsvSource({
    "section links 4096 257 512, section \"links\" of 1 to 256 entries",
    "section open 4096 1 64, section \"open\"",
    "section cells 4096 1 2432, section \"cells\"",
    "section more 0 999999999 999999999, past 8 MiB",
    "section more 3000000 1 8, such a tap file has 3000008"
  })
  void fileWithSectionsThatCannotBeIsUnread(String line, String cause) throws IOException {
    tap.describe(line);
    try (Logs logs = Logs.capture()) {
      Snapshot read = read();

      assertThat(files(read, "skipped")).isOne();
      assertThat(read.sum(Metrics.COLLECTOR_UNREAD_TAPS)).isOne();
      assertThat(logs.warnings()).singleElement().asString().contains(cause);
    }
  }

  @ParameterizedTest
  @CsvSource({
    "5, 0, 0, connected",
    "5, 6, 0, disconnected",
    "5, 0, 6, broken",
    "5, 7, 6, broken",
    "5, 6, 7, disconnected",
    "8, 6, 7, connected"
  })
  void connectionIsThePeersOnEachOfItsLinks(long up, long forgot, long lost, String state)
      throws IOException {
    tap.set(tap.linkAt(link) + 512, up).set(tap.linkAt(link) + 520, forgot);
    tap.set(tap.linkAt(tap.link(2, "", "p")) + 528, lost).link(3, "UCX", "unmet");

    assertThat(values(read(), Metrics.PEER_CONNECTION))
        .containsOnlyKeys("ucx p " + state, "unknown p " + state);
  }

  @Test
  void completedTransferShowsAConnection() throws IOException {
    tap.set(tap.linkAt(link) + 528, 1).done(link, TX, 1, 0, 1);

    assertThat(values(read(), Metrics.PEER_CONNECTION)).containsOnlyKeys("ucx p connected");
  }

  @Test
  void callWithNoClockIsTimedFromWhenItsMarkWasFirstSeen() throws IOException {
    tap.enter(0, Operation.POLL, link, 0).enter(1, Operation.RECEIVE, 0, 0);
    try (var collector = new ManualCollector(folder)) {
      collector.idle(Duration.ofSeconds(2));
      tap.enter(1, Operation.RECEIVE, 0, 0);

      Snapshot later = collector.after(Duration.ofSeconds(3));

      assertThat(values(later, Metrics.PEER_IN_CALL)).isEqualTo(Map.of("ucx p poll", 5 * SECOND));
      assertThat(later.points(Metrics.IN_CALL)).isEmpty();
      life.close();
      assertThat(collector.snapshot().points(Metrics.PEER_IN_CALL)).isEmpty();
    }
  }

  @ParameterizedTest
  @ValueSource(longs = {0, 86_400 * SECOND})
  void timesAreTheSameInAnotherTimeNamespace(long offset) throws IOException {
    long began = clock();
    long now = began + offset;
    tap.set(296, offset).set(48, now).set(112, now);
    tap.open(link, now - 9 * SECOND, now - SECOND, NO_ID);
    tap.enter(0, Operation.REGISTER, 0, now - 3 * SECOND);
    tap.enter(1, Operation.REGISTER, 0, now - 2 * SECOND);

    Snapshot read = read();

    long slack = clock() - began;
    assertThat(read.sum(Metrics.PEER_UNPOLLED)).isBetween(SECOND, SECOND + slack);
    assertThat(read.sum(Metrics.PEER_STALLED)).isBetween(9 * SECOND, 9 * SECOND + slack);
    assertThat(read.sum(Metrics.IN_CALL, Operation.REGISTER.labels()))
        .isBetween(3 * SECOND, 3 * SECOND + slack);
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2})
  void onlyTransfersPostedAfterTheLastCompletionStallALink(int version) throws IOException {
    TapWriter hung =
        version == 1 ? TapWriter.startVersion1(folder, "b", 1) : TapWriter.start(folder, "b", 1);
    long key = hung.link(1, "UCX", "q");
    long now = clock();
    hung.set(hung.tallyAt(hung.link(2, "UCX", "q"), TX) + 40, now - 90 * SECOND).set(112, now);
    hung.open(key, now - 95 * SECOND, now, NO_ID);
    hung.open(key, now - 80 * SECOND, now - 70 * SECOND, NO_ID);
    hung.open(key, now - 5 * SECOND, now, NO_ID);
    try (Flock unused = Flock.tryLock(hung.path()).orElseThrow()) {
      Snapshot read = read();

      assertThat(read.sum(Metrics.PEER_STALLED))
          .isBetween(80 * SECOND, 80 * SECOND + clock() - now);
      assertThat(values(read, Metrics.PEER_UNANSWERED))
          .isEqualTo(Map.of("ucx p", 0L, "ucx q", 10 * SECOND));
    }
  }

  @Test
  void longIdIsWholeOrEndsInAnEllipsis() throws IOException {
    tap.open(link, clock() - 2, clock(), "x".repeat(128).getBytes(UTF_8));
    tap.open(link, clock() - 1, clock(), "y".repeat(129).getBytes(UTF_8));

    assertThat(read().transfers())
        .extracting(it -> it.id().orElseThrow())
        .containsExactlyInAnyOrder("x".repeat(128), "y".repeat(127) + "\u2026");
  }

  @ParameterizedTest
  @CsvSource({
    "72, 1, 0, closed",
    "280, 0, 0, exited",
    "280, 0, 15, exited",
    "280, 143, 0, exited",
    "280, 1, 0, failed",
    "280, 1, 15, terminated",
    "112, 0, 0, killed",
    "112, 0, 9, terminated"
  })
  void endIsNamedAndGrowsOlder(int offset, long status, long signal, String how)
      throws IOException {
    tap.open(link, clock(), clock(), NO_ID);
    tap.open(link, clock() - 99 * SECOND, clock() - 98 * SECOND, NO_ID);
    try (var collector = new ManualCollector(folder)) {
      tap.set(offset, clock()).set(288, status).set(320, signal);
      life.close();
      long first = collector.sum(Metrics.AGENT_ENDED, "a");

      Snapshot later = collector.after(Duration.ofHours(1));

      assertThat(values(later, Metrics.AGENT_ENDED)).isEqualTo(Map.of(how, first + 3600 * SECOND));
      assertThat(later.sum(Metrics.AGENT_LEFT_OPEN)).isOne();
      assertThat(later.points(Metrics.AGENT_OUTLIVED)).isEmpty();
    }
  }

  @Test
  void killIsDatedByTheLastCallOnlyIfTheAgentWasNeverSeenAlive() throws IOException {
    long hourAgo = (Snapshot.now() - Duration.ofHours(1).toNanos()) / 1000;
    tap.set(40, hourAgo);
    TapWriter.startVersion1(folder, "found", 1).set(40, hourAgo);
    try (var collector = new ManualCollector(folder)) {
      life.close();

      assertThat(collector.sum(Metrics.AGENT_ENDED, "a")).isZero();
      assertThat(collector.sum(Metrics.AGENT_ENDED, "found")).isGreaterThan(3000 * SECOND);
    }
  }

  @Test
  void agentWhoseFileIsDeletedIsNotTakenForKilled() throws IOException {
    try (Logs unused = Logs.capture();
        var collector = new ManualCollector(folder)) {
      Files.delete(tap.path());

      assertThat(collector.snapshot().points(Metrics.AGENT_ENDED)).isEmpty();
    }
  }

  /** Returns a metric's values, by those of its own labels. */
  private static Map<String, Long> values(Snapshot snapshot, Descriptor metric) {
    return snapshot.points(metric).stream()
        .collect(toMap(point -> join(point.labels(), metric.labelNames().stream()), Point::value));
  }

  private static String join(Labels labels, Stream<String> names) {
    return names.map(name -> labels.get(name).orElseThrow()).collect(Collectors.joining(" "));
  }

  private Snapshot read() throws IOException {
    try (var collector = new ManualCollector(folder)) {
      return collector.snapshot();
    }
  }
}
