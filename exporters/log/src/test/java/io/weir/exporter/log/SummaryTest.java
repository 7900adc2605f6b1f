package io.weir.exporter.log;

import static io.weir.spi.Direction.RX;
import static io.weir.spi.Direction.TX;
import static org.assertj.core.api.Assertions.assertThat;

import io.weir.spi.Deltas;
import io.weir.spi.ErrorStatus;
import io.weir.spi.EventType;
import io.weir.spi.Exporter;
import io.weir.spi.Histogram;
import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import io.weir.spi.Snapshot;
import io.weir.testing.Child;
import io.weir.testing.Logs;
import io.weir.testkit.FakeAgent;
import io.weir.testkit.FakeContext;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.FutureTask;
import java.util.logging.Logger;
import org.junit.jupiter.api.Test;

final class SummaryTest {
  private static final long TWO_SECONDS = 2_000_000_000L;

  @Test
  void ratesCoverOnlyThePeriod() {
    var agent = new FakeAgent("a").transfer(TX, 1 << 30, 1, 9_000_000).error(ErrorStatus.CANCELED);
    Snapshot earlier = agent.snapshot();
    agent.transfer(TX, 1 << 20, 1, 700).transfer(TX, 5 << 20, 1, 700).transfer(RX, 100, 1, 700);
    agent.error(ErrorStatus.BACKEND).error(ErrorStatus.BACKEND).error(ErrorStatus.NOT_FOUND);
    agent.event(EventType.EVENTS_DROPPED, 8);

    assertThat(between(earlier, agent.snapshot()).rates())
        .isEqualTo(
            "last 2.00 s, tx 3.00 MiB/s in 1 transfers/s, rx 50 B/s in 0.50 transfers/s,"
                + " p50 693 us, p99 723 us, errors 3 (backend 2, not_found 1), dropped events 8");
  }

  @Test
  void agentsThatComeLeaveOrRestartSpoilNoRate() {
    Snapshot earlier =
        Snapshot.builder()
            .add(Metrics.TX_BYTES, agent("leaves"), 1, 9000)
            .add(Metrics.TX_BYTES, agent("restarts"), 1, 10)
            .add(Metrics.TX_BYTES, agent("stays"), 1, 500)
            .build();
    long now = earlier.epochNanos() + 1;
    Snapshot later =
        Snapshot.builder()
            .add(Metrics.TX_BYTES, agent("restarts"), now, 20)
            .add(Metrics.TX_BYTES, agent("stays"), 1, 700)
            .add(Metrics.TX_BYTES, agent("new"), now, 2)
            .add(Metrics.TX_BYTES, agent("silent until now"), 1, 1000)
            .build();

    assertThat(between(earlier, later).rates()).contains("tx 611 B/s");
  }

  @Test
  void endedAgentThatMovesToTheEarlierOnesIsNotCountedAgain() {
    Snapshot earlier =
        Snapshot.builder()
            .add(Metrics.TX_BYTES, agent("ended"), 1, 9000)
            .add(Metrics.AGENT_STATE, agent("ended").with(Labels.STATE, "ended"), 1, 1)
            .build();
    Snapshot later =
        Snapshot.builder().add(Metrics.TX_BYTES, agent(Labels.EARLIER_AGENTS), 1, 9000).build();

    assertThat(between(earlier, later).isIdle()).isTrue();
  }

  @Test
  void unknownStartIsNotTakenFor1970() {
    long twoDays = Duration.ofDays(2).toNanos();
    Snapshot snapshot =
        Snapshot.builder()
            .add(Metrics.TX_BYTES, agent("unknown"), 0, 1)
            .add(Metrics.TX_BYTES, agent("known"), Snapshot.now() - twoDays, 1)
            .build();

    assertThat(Summary.of(snapshot).totals()).startsWith("total over 48.0 h");
  }

  @Test
  void percentilesFollowTheBoundsThatMostTransfersUse() {
    Snapshot snapshot =
        Snapshot.builder()
            .add(Metrics.XFER_TIME_HISTOGRAM, agent("a"), 1, times(100, 2, 0))
            .add(Metrics.XFER_TIME_HISTOGRAM, agent("b"), 1, times(8, 3, 0))
            .add(Metrics.XFER_TIME_HISTOGRAM, agent("c"), 1, times(100, 2, 1))
            .build();

    assertThat(Summary.of(snapshot).totals()).contains("p50 62.5 us, p99 > 100 us");
  }

  @Test
  void finePercentileMayPassTheLastBound() {
    Snapshot snapshot = new FakeAgent("a").transfer(TX, 1, 1, 33_000_000).snapshot();

    assertThat(Summary.of(snapshot).totals()).contains("p50 32.1 s, p99 33.5 s");
  }

  @Test
  void idleIsSaidOnceAndTotalsComeLast() throws Exception {
    var agent = new FakeAgent("a{0}\n\u001b[2J");
    try (Logs logs = Logs.capture()) {
      try (Exporter exporter = new LogExporter(new FakeContext(agent), Duration.ZERO, null)) {
        exporter.export(agent.transfer(TX, 1024, 1, 2).snapshot());
        exporter.export(agent.snapshot());
        exporter.export(agent.snapshot());
        exporter.export(agent.transfer(TX, 1024, 1, 2).snapshot());
      }

      String name = "a{0}\\n\\u001b[2J: ";
      assertThat(logs.messages())
          .satisfiesExactly(
              line -> assertThat(line).startsWith(name + "last "),
              line -> assertThat(line).isEqualTo(name + "idle"),
              line -> assertThat(line).startsWith(name + "last "),
              line ->
                  assertThat(line)
                      .startsWith(name + "total over ")
                      .contains("tx 2.00 KiB in 2 transfers, rx 0 B in 0 transfers"));
    }
  }

  @Test
  void totalsAreShownThoughTheJvmsLoggingHasStopped() throws Exception {
    try (Child child = Child.start(Child.java(List.of(), ClosedAtExit.class))) {
      assertThat(child.awaitExit()).as("%s", child).isZero();
      assertThat(child.err()).contains("a: total over ", "tx 1.00 KiB in 1 transfers");
    }
  }

  /** Closes as an agent that is left open does, and loses the race with the log manager's hook. */
  static final class ClosedAtExit {
    public static void main(String[] arguments) throws Exception {
      var agent = new FakeAgent("a").transfer(TX, 1024, 1, 2);
      Exporter exporter = new LogProvider().create(new FakeContext(agent));
      exporter.export(agent.snapshot());
      var close =
          new FutureTask<>(
              () -> {
                while (Logger.getLogger("").getHandlers().length > 0) {
                  Thread.onSpinWait();
                }
                exporter.close();
                return true;
              });
      Runtime.getRuntime().addShutdownHook(new Thread(close));
    }
  }

  @Test
  void collectorGetsOneLineForAllItsAgents() throws Exception {
    Snapshot both =
        Snapshot.builder()
            .addAll(new FakeAgent("a").transfer(RX, 100, 1, 2).snapshot())
            .addAll(new FakeAgent("b").transfer(RX, 200, 1, 2).snapshot())
            .build();
    var context = new FakeContext(Labels.EMPTY, () -> both).set("log.interval", "3600");
    try (Logs logs = Logs.capture()) {
      try (Exporter exporter = new LogProvider().create(context)) {
        assertThat(exporter.interval(Duration.ofMillis(100))).hasHours(1);
        exporter.export(both);
        exporter.export(both);
      }

      assertThat(logs.messages()).hasSize(2).allMatch(line -> line.startsWith("2 agents: "));
      assertThat(logs.messages().get(1)).contains("rx 300 B in 2 transfers");
    }
  }

  private static Summary between(Snapshot earlier, Snapshot later) {
    var deltas = new Deltas();
    Summary.since(deltas, earlier, 1);
    return Summary.since(deltas, later, TWO_SECONDS);
  }

  private static Labels agent(String name) {
    return Labels.of(Labels.AGENT_NAME, name);
  }

  private static Histogram times(double bound, long within, long above) {
    return Histogram.of(new double[] {bound}, new long[] {within, above}, 1);
  }
}
