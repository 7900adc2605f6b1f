package io.weir.collector.tap;

import static io.weir.collector.ManualCollector.files;
import static io.weir.collector.ManualCollector.settings;
import static io.weir.spi.Direction.RX;
import static io.weir.spi.Direction.TX;
import static io.weir.testing.TapWriter.clock;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;
import static org.assertj.core.api.Assertions.withinPercentage;

import io.weir.collector.Inspector;
import io.weir.collector.ManualCollector;
import io.weir.collector.kind.Inspection;
import io.weir.core.CoreSettings;
import io.weir.core.Totals;
import io.weir.jna.Flock;
import io.weir.nixl.ring.EventHandler;
import io.weir.spi.Agent;
import io.weir.spi.Cause;
import io.weir.spi.Direction;
import io.weir.spi.ErrorStatus;
import io.weir.spi.EventType;
import io.weir.spi.Figures;
import io.weir.spi.Histogram;
import io.weir.spi.Labels;
import io.weir.spi.ListedTransfer;
import io.weir.spi.ListedTransfer.State;
import io.weir.spi.Metrics;
import io.weir.spi.Point;
import io.weir.spi.Snapshot;
import io.weir.testing.Captures;
import io.weir.testing.Logs;
import io.weir.testing.Scrape;
import io.weir.testing.TapWriter;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What one live agent's tap file of version 1 gives. It has a link to the peer "p". */
final class TapReadingTest {
  private static final long SECOND = 1_000_000;
  private static final Labels AGENT = Labels.of("agent_name", "a").with("hostname", "node");
  private static final Labels PEER = AGENT.with("backend", "ucx").with("peer", "p");

  @TempDir Path folder;
  private TapWriter tap;
  private Flock life;
  private long link;

  @BeforeEach
  void start() throws IOException {
    tap = TapWriter.startVersion1(folder, "a", 4711);
    life = Flock.tryLock(tap.path()).orElseThrow();
    link = tap.link(1, "UCX", "p");
  }

  @AfterEach
  void end() {
    life.close();
  }

  @ParameterizedTest
  @ValueSource(strings = {"*", "agent_rx_bytes,agent_err_backend"})
  void givesWhatTheCoreMakesOfTheSameEvents(String enabled) throws IOException {
    Totals model = Totals.factory(settings()).get();
    var random = new Random(7);
    for (int i = 0; i < 5000; i++) {
      // Each lane has its own last sizes, so all five end on the same ones.
      Direction direction = i % 2 == 0 ? TX : RX;
      long bytes = i >= 4990 ? i % 2 : random.nextLong() >>> (30 + random.nextInt(34));
      long micros = random.nextLong() >>> (36 + random.nextInt(28));
      tap.done(link, direction, bytes + 1, micros / 3, micros);
      model.add(EventType.XFER_POST_TIME, micros / 3);
      model.add(EventType.XFER_TIME, micros);
      model.add(direction.bytes(), bytes + 1);
      model.add(direction.requests(), 1);
    }
    for (ErrorStatus status : ErrorStatus.values()) {
      tap.failed(link, status);
      model.add(status.event(), 1);
    }
    tap.set(144, 900).set(160, 900).set(152, 80).set(168, 80).set(120, 2);
    model.add(EventType.MEMORY_REGISTERED, 900);
    model.add(EventType.MEMORY_DEREGISTERED, 80);
    model.add(EventType.EVENTS_DROPPED, 8);
    Snapshot expected =
        Snapshot.builder()
            .add(new Agent(AGENT, model.figures(0).build()))
            .build()
            .withOnly(CoreSettings.enabledEvents(settings("enabled.metrics", enabled)));

    Snapshot read = read("enabled.metrics", enabled);

    assertThat(Scrape.of(read).samples()).containsAllEntriesOf(Scrape.of(expected).samples());
    assertThat(read.sum(Metrics.PEER_BYTES, PEER))
        .isEqualTo(expected.sum(Metrics.TX_BYTES) + expected.sum(Metrics.RX_BYTES));
    assertThat(read.sum(Metrics.PEER_REQUESTS, PEER.with("direction", "rx")))
        .isEqualTo(expected.sum(Metrics.RX_REQUESTS));
    assertThat(read.sum(Metrics.PEER_ERRORS, PEER))
        .isEqualTo(read.sum(Metrics.PEER_FAILURES))
        .isEqualTo(expected.sum(Metrics.ERRORS));
  }

  @Test
  void peerHasFineBucketsItsTransportsAndOnlyTheCausesThatHappened() throws IOException {
    for (int micros = 1; micros <= 1000; micros++) {
      tap.done(link, TX, 1, 0, 30_000 + 10 * micros);
    }
    tap.failed(link, ErrorStatus.REMOTE_DISCONNECT);
    tap.text(50_816 + 512 + 160, "tcp/eth0").text(896, "3");
    // A lane's own tally of the same link.
    tap.set(181_888 + 64 * 513, link).set(181_888 + 64 * 513 + 16, 77);

    Snapshot read = read();

    Labels ranked = PEER.with("local_rank", "3");
    Histogram times = read.points(Metrics.PEER_XFER_TIME_HISTOGRAM).get(0).histogram();
    assertThat(times.quantile(0.5)).isCloseTo(35_000, withinPercentage(1));
    assertThat(read.sum(Metrics.PEER_POLL_GAP, ranked)).isEqualTo(times.sum() / 10);
    assertThat(read.sum(Metrics.PEER_BYTES, ranked.with("direction", "rx"))).isEqualTo(77);
    assertThat(read.points(Metrics.PEER_FAILURES))
        .singleElement()
        .returns(ranked.with("cause", "remote_disconnect"), point -> point.labels());
    assertThat(read.sum(Metrics.PEER_TRANSPORT_INFO, ranked.with("transports", "tcp/eth0")))
        .isOne();
    assertThat(read.sum(Metrics.AGENT_INFO, AGENT.with("pid", "4711").with("title", "worker")))
        .isOne();
    assertThat(read.sum(Metrics.AGENT_STATE, Labels.of("state", "running"))).isOne();
    assertThat(read.sum(Metrics.AGENT_STATE)).isOne();
    assertThat(read.points(Metrics.TAP_PART_OFF)).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({
    "'/opt/venv/bin/python3 serve.py --api-key a/KEY', python3",
    "'./engine\t--api-key=KEY', engine",
    "' --api-key KEY', unknown",
    "VLLM::Worker_TP1, VLLM::Worker_TP1"
  })
  void noArgumentComesOutOfAStoredCommandLine(String stored, String title) throws IOException {
    tap.text(1024, stored + "\0");

    assertThat(read().points(Metrics.AGENT_INFO))
        .singleElement()
        .returns(AGENT.with("pid", "4711").with("title", title), point -> point.labels());
  }

  @Test
  void leakedTransferIsListedButLeavesTheGaugesOfTime() throws IOException {
    long now = clock();
    tap.open(link, now - 100 * SECOND, now - 70 * SECOND, id("leaked"));
    tap.open(link, now - 25 * SECOND, now - 24 * SECOND, id("dropped"));
    tap.open(link, now - 20 * SECOND, now - 2 * SECOND, id("stuck"));
    tap.set(tap.open(link, now - 50 * SECOND, now, id("half written")), 1);
    tap.set(112, now);

    Snapshot read = read();

    long slack = clock() - now;
    assertThat(read.sum(Metrics.PEER_IN_FLIGHT, PEER)).isEqualTo(3);
    long unpolled = read.sum(Metrics.PEER_UNPOLLED, PEER);
    assertThat(unpolled).isBetween(2 * SECOND, 2 * SECOND + slack);
    assertThat(read.sum(Metrics.PEER_LONGEST_WAIT, PEER)).isEqualTo(18 * SECOND + unpolled);
    assertThat(read.transfers())
        .extracting(it -> it.id().orElseThrow(), ListedTransfer::waitMicros)
        .containsExactly(
            tuple("stuck", 18 * SECOND + unpolled),
            tuple("dropped", SECOND + unpolled),
            tuple("leaked", 0L));
    assertThat(read().transfers().get(0).serial()).isEqualTo(read.transfers().get(0).serial());
  }

  @Test
  void notificationIsAnIdOnlyIfItIsText() throws IOException {
    long now = clock();
    tap.open(link, now - 4, now, id("x".repeat(63) + "\u00e9 and more"));
    tap.open(link, now - 3, now, new byte[] {'a', (byte) 0xc3});
    tap.open(link, now - 2, now, new byte[] {'a', 0, 'b'});
    tap.open(link, now - 1, now, id("r\u00e9q:1"));

    assertThat(read().transfers())
        .extracting(it -> it.id().orElse("none"))
        .containsExactly("x".repeat(63) + "\u2026", "none", "none", "r\u00e9q:1");
  }

  @Test
  void listHoldsTheSlowestOnceEvenAfterItsQueueHasWrapped() throws IOException {
    tap.done(link, TX, 5, 0, 9 * SECOND);
    for (int i = 0; i < 3000; i++) {
      tap.done(link, RX, 1, 0, i);
    }
    tap.failed(link, ErrorStatus.CANCELED);
    tap.failed(link, ErrorStatus.BACKEND);
    tap.set(2_303_616 + 128 * 512 * 5 + 24, 0)
        .set(2_303_616 + 128 * 512 * 5 + 32, clock() - 301 * SECOND);

    List<ListedTransfer> list = read().transfers();

    assertThat(list)
        .filteredOn(it -> it.state() == State.DONE)
        .extracting(ListedTransfer::micros)
        .hasSize(ListedTransfer.MAX_PER_STATE)
        .startsWith(9 * SECOND, 2999L, 2998L);
    assertThat(list)
        .filteredOn(it -> it.state() == State.FAILED)
        .extracting(ListedTransfer::cause, ListedTransfer::peer, ListedTransfer::agent)
        .containsExactly(tuple(Optional.of(Cause.BACKEND), "p", AGENT));
  }

  @Test
  void partThatIsOffIsShownAndSaidOnce() throws IOException {
    tap.set(80, 1 | 8);
    try (Logs logs = Logs.capture();
        var collector = new ManualCollector(folder)) {
      collector.snapshot();

      assertThat(
              Scrape.of(collector.snapshot())
                  .only(List.of(Metrics.TAP_PART_OFF))
                  .labelValues("part"))
          .containsExactlyInAnyOrder("transfer_sizes", "ids");
      assertThat(logs.warnings()).singleElement().asString().contains("transfer_sizes and ids");
    }
  }

  @Test
  void transfersThatTheTapCouldNotCountAreSaidOnce() throws IOException {
    try (Logs logs = Logs.capture();
        var collector = new ManualCollector(folder)) {
      tap.set(120, 5);
      collector.snapshot();
      tap.set(120, 9);
      collector.snapshot();

      assertThat(logs.warnings()).singleElement().asString().contains("30,000 handles");
    }
  }

  @Test
  void linkIsReadAgainOnlyOnceItHasChanged() throws IOException {
    tap.done(link, RX, 4096, 5, 40);
    try (var collector = new ManualCollector(folder)) {
      Point first = bytesOfLink(collector.snapshot());
      assertThat(bytesOfLink(collector.snapshot())).isSameAs(first);

      tap.done(link, RX, 1, 5, 40);
      assertThat(bytesOfLink(collector.snapshot()).value()).isEqualTo(4097);
      tap.failed(link, ErrorStatus.BACKEND);
      assertThat(collector.snapshot().sum(Metrics.PEER_ERRORS)).isOne();
      tap.open(link, TapWriter.clock(), TapWriter.clock(), id("left open"));
      life.close();
      assertThat(collector.snapshot().sum(Metrics.PEER_ABANDONED)).isOne();
    }
  }

  private static Point bytesOfLink(Snapshot snapshot) {
    Figures figures = snapshot.agents().get(0).links().get(0).figures();
    return figures.points(Metrics.PEER_BYTES).filter(it -> it.value() > 0).findAny().orElseThrow();
  }

  @Test
  void inspectorReplaysEndedTransfersAsEvents() {
    tap.done(link, RX, 4096, 5, 40);
    tap.failed(link, ErrorStatus.BACKEND);
    List<String> events = new ArrayList<>();

    Inspector.inspect(
        List.of(folder),
        settings(),
        new Inspection.Visitor() {
          @Override
          public EventHandler events(Labels agent) {
            return (id, value) -> events.add(id + "=" + value);
          }

          @Override
          public void found(Inspection inspection) {
            events.add(inspection.kind().name());
          }

          @Override
          public void note(String message) {
            events.add(message);
          }
        });

    assertThat(events).containsExactly("7=5", "6=40", "1=4096", "3=1", "10=1", "LIVE_TAP");
  }

  @ParameterizedTest
  @CsvSource({
    "0, 0, does not start with WEIR-TAP",
    "8, 3, tap file of version 3",
    "56, 33, 33 bucket bounds",
    "64, 305, 305 cells",
    "1288, 1, bounds are not",
    "1552, 0, do not rise",
    "-1, 4096, it has 4096 bytes"
  })
  void malformedFileIsSkippedWithItsCauseAndKept(int offset, long word, String cause)
      throws IOException {
    if (offset >= 0) {
      tap.set(offset, word);
    } else {
      try (var file = new RandomAccessFile(tap.path().toFile(), "rw")) {
        file.setLength(word);
      }
    }
    life.close();
    try (Logs logs = Logs.capture();
        var collector = new ManualCollector(folder, "collect.grace", "0")) {
      collector.snapshot();

      assertThat(files(collector.snapshot(), "skipped")).isOne();
      assertThat(logs.warnings()).singleElement().asString().contains(cause);
    }
    assertThat(tap.path()).exists();
  }

  /** Reads the file directly, because a snapshot lists only what is recent by this boot's clock. */
  @Test
  void fileOfAReleasedTapGivesItsRecords() throws IOException {
    try (TapFile file = TapFile.open(Captures.releasedTap(folder))) {
      assertThat(file.failed())
          .hasSize(5)
          .extracting(TapRecord::id, TapRecord::size, TapRecord::direction, TapRecord::status)
          .startsWith(
              tuple("request-0", 4096L, RX, ErrorStatus.REMOTE_DISCONNECT),
              tuple("request-1", 4096L, RX, ErrorStatus.REMOTE_DISCONNECT),
              tuple("request-2", 4096L, RX, ErrorStatus.REMOTE_DISCONNECT));
      // A transfer of the workload takes the first one to six of its blocks.
      assertThat(file.done()).map(TapRecord::size).contains(64L, 128L, 1128L, 5224L, 9320L, 9327L);
      assertThat(file.inFlight()).isEmpty();
    }
  }

  private static byte[] id(String text) {
    return text.getBytes(UTF_8);
  }

  private Snapshot read(String... settings) throws IOException {
    try (var collector = new ManualCollector(folder, settings)) {
      return collector.snapshot();
    }
  }
}
