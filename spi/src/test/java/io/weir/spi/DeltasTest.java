package io.weir.spi;

import static io.weir.spi.Metrics.PEER_BYTES;
import static io.weir.spi.Metrics.TX_BYTES;
import static io.weir.spi.Metrics.XFER_TIME_HISTOGRAM;
import static java.util.concurrent.TimeUnit.DAYS;
import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;

class DeltasTest {
  private static final Snapshot NOBODY = Snapshot.builder().build();
  private static final Labels AGENT = Labels.of(Labels.AGENT_NAME, "a");
  private static final long MINUTE = MINUTES.toNanos(1);

  private final Deltas deltas = new Deltas();

  @Test
  void deltasAddUpAndNeverOverlapWhileSeriesRestartHideAndReturn() {
    long seed = Long.getLong("seed", System.nanoTime());
    var random = new Random(seed);
    Map<Labels, long[]> startsAndTotals = new HashMap<>();
    long recorded = 0;
    long received = 0;
    for (long time = 10; time < 50_000; time += 10) {
      long start = time - 5;
      Snapshot.Builder snapshot = Snapshot.builder();
      for (int i = 0; i < 4; i++) {
        if (random.nextInt(5) == 0) {
          startsAndTotals.remove(link(i));
        }
        if (random.nextBoolean()) {
          long[] series = startsAndTotals.computeIfAbsent(link(i), p -> new long[] {start, 0});
          int bytes = random.nextInt(3) * random.nextInt(1000);
          recorded += bytes;
          series[1] += bytes;
          snapshot.add(PEER_BYTES, link(i), series[0], series[1]);
        }
      }

      Snapshot delta = deltas.next(snapshot.build(time));

      received += delta.sum(PEER_BYTES);
      assertThat(received).as("seed=" + seed).isEqualTo(recorded);
      for (Point point : delta.points(PEER_BYTES)) {
        assertThat(point.startEpochNanos()).as("seed=" + seed).isIn(time - 10, start);
      }
    }
  }

  @Test
  void idleAgentThatIsHiddenAndResumesCountsOnlyWhatIsNew() {
    deltas.next(agent("idle", /* start= */ 1, 10));
    deltas.next(NOBODY);

    assertThat(bytes(agent("idle", /* start= */ 1, 15))).isEqualTo(5);
  }

  @Test
  void agentThatReturnsWithANewStartComesWhole() {
    deltas.next(agent("a", /* start= */ 1, 10));
    deltas.next(NOBODY);

    assertThat(bytes(agent("a", /* start= */ 2, 15))).isEqualTo(15);
  }

  @Test
  void agentThatResumesAfterBeingForgottenMakesNoFalseJump() {
    deltas.next(agent("idle", /* start= */ 1, 1000));
    Snapshot.Builder crowd = Snapshot.builder();
    for (int i = 0; i < Deltas.ABSENT_LIMIT; i++) {
      crowd.add(TX_BYTES, Labels.of(Labels.AGENT_NAME, "brief-" + i), 2, 1);
    }
    deltas.next(crowd.build());
    deltas.next(NOBODY);

    assertThat(bytes(agent("idle", /* start= */ 1, 1005))).isZero();
    assertThat(bytes(agent("idle", /* start= */ 1, 1007))).isEqualTo(2);
    assertThat(bytes(agent("new", /* start= */ 3, 9))).isEqualTo(9);
  }

  @Test
  void peersThatComeAndGoCostNoOtherSeriesACount() {
    deltas.next(agent("idle", /* start= */ 1, 1000));
    Snapshot.Builder crowd = Snapshot.builder();
    for (int i = 1; i <= 2 * Deltas.ABSENT_LIMIT; i++) {
      crowd.add(PEER_BYTES, link(i), /* startEpochNanos= */ 2, 1);
    }
    deltas.next(crowd.build());
    deltas.next(agent("a", /* start= */ 1, 0));

    Snapshot delta =
        deltas.next(
            Snapshot.builder()
                .addAll(agent("idle", /* start= */ 1, 1005))
                .add(PEER_BYTES, link(0), /* startEpochNanos= */ 1, 7)
                .build());

    assertThat(delta.sum(TX_BYTES)).isEqualTo(5);
    assertThat(delta.sum(PEER_BYTES)).isEqualTo(7);
  }

  @Test
  void totalThatFallsWithNoNewStartIsTakenForAReset() {
    deltas.next(agent("a", /* start= */ 1, 10));

    assertThat(bytes(agent("a", /* start= */ 1, 4))).isEqualTo(4);
  }

  @Test
  void histogramKeepsBothKindsOfBuckets() {
    deltas.next(times(3, 0).build());

    Histogram added =
        deltas.next(times(4, 2).build()).points(XFER_TIME_HISTOGRAM).get(0).histogram();
    Histogram none =
        deltas.next(times(4, 2).build()).points(XFER_TIME_HISTOGRAM).get(0).histogram();

    assertThat(added).isEqualTo(histogram(1, 2));
    assertThat(added.fine()).isEqualTo(histogram(1, 2).fine());
    assertThat(none.fine()).contains(FineBuckets.EMPTY);
  }

  @Test
  void gaugeKeepsItsValueAndItsFraction() {
    for (double value : List.of(0.75, 0.75, 0.25, 3.0)) {
      Snapshot snapshot = Snapshot.builder().addGauge(Metrics.PEERS, AGENT, 1, value).build();

      assertThat(deltas.next(snapshot).points(Metrics.PEERS))
          .map(Point::doubleValue)
          .containsExactly(value);
    }
  }

  @Test
  void transferIsListedWhileOpenAndOnceWhenItHasEnded() {
    var transfer = ListedTransfer.builder(AGENT, "tcp", "p", Direction.TX).serial(7);
    Snapshot open = times(0, 0).add(transfer.open(5, 5).build()).build();
    Snapshot ended = times(0, 1).add(transfer.done(9, Snapshot.now()).build()).build();

    assertThat(List.of(open, open, ended, ended))
        .map(snapshot -> deltas.next(snapshot).transfers().size())
        .containsExactly(1, 1, 1, 0);
  }

  @Test
  void intervalsFollowAClockThatGoesADayAheadAndBack() {
    long now = Snapshot.now();
    long total = 0;
    for (long time : List.of(now, now + DAYS.toNanos(1), now + MINUTE, now + 2 * MINUTE)) {
      Snapshot delta =
          deltas.next(Snapshot.builder().add(TX_BYTES, AGENT, now - MINUTE, ++total).build(time));

      assertThat(delta.epochNanos()).isEqualTo(time);
      assertThat(delta.sum(TX_BYTES)).isEqualTo(1);
      assertThat(delta.points(TX_BYTES).get(0).startEpochNanos()).isLessThan(time);
    }
  }

  @Test
  void sameSnapshotTwiceGivesAnEmptyIntervalOfItsOwn() {
    Snapshot snapshot = agent("a", /* start= */ 1, 10);
    long firstEnd = deltas.next(snapshot).epochNanos();

    Snapshot again = deltas.next(snapshot);

    assertThat(again.sum(TX_BYTES)).isZero();
    assertThat(again.points(TX_BYTES).get(0).startEpochNanos()).isEqualTo(firstEnd);
    assertThat(again.epochNanos()).isGreaterThan(firstEnd);
  }

  private long bytes(Snapshot snapshot) {
    return deltas.next(snapshot).sum(TX_BYTES);
  }

  private static Snapshot agent(String name, long start, long bytes) {
    return Snapshot.builder()
        .add(TX_BYTES, Labels.of(Labels.AGENT_NAME, name), start, bytes)
        .build();
  }

  private static Labels link(int peer) {
    return AGENT.with(Labels.PEER, "node-" + peer);
  }

  private static Snapshot.Builder times(long eights, long nines) {
    return Snapshot.builder().add(XFER_TIME_HISTOGRAM, AGENT, 1, histogram(eights, nines));
  }

  private static Histogram histogram(long eights, long nines) {
    var fine = FineBuckets.of(0, FineBuckets.indexOf(8), new long[] {eights, 0, nines});
    return Histogram.of(new double[] {8}, new long[2], 0)
        .withValues(new long[] {eights, nines}, fine, 8 * eights + 9 * nines);
  }
}
