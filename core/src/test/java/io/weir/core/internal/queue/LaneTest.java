package io.weir.core.internal.queue;

import static org.assertj.core.api.Assertions.assertThat;

import io.weir.core.internal.totals.AgentTotals;
import io.weir.core.internal.totals.Aggregation;
import io.weir.core.internal.totals.PeerTotals;
import io.weir.core.internal.totals.Records;
import io.weir.spi.Agent;
import io.weir.spi.Cause;
import io.weir.spi.Descriptor;
import io.weir.spi.Direction;
import io.weir.spi.Figures;
import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import io.weir.spi.Snapshot;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class LaneTest {
  private static final int SENT = Records.transfer(Direction.TX);

  private final Aggregation aggregation = new Aggregation(List.of(10.0));
  private final Lanes shared = new Lanes(2, 2, 0, aggregation);

  @ParameterizedTest
  @CsvSource({
    "0, 0, 0",
    "9007199254740991, 9007199254740991, 9007199254740991",
    "9007199254740992, 0, 0",
    "0, 9007199254740992, 0",
    "0, 0, 9007199254740992"
  })
  void ordinaryAndHugeRecordsAreReadWholeAcrossTheWrap(long bytes, long nanos, long postNanos) {
    PeerTotals peer = peer();
    send(0);
    shared.drain();

    for (Direction direction : Direction.values()) {
      shared.put(Records.transfer(direction), bytes, postNanos, nanos, peer);
    }

    Snapshot snapshot = snapshot(shared, peer);
    assertThat(shared.sum().queued()).isEqualTo(3);
    assertThat(snapshot.sum(Metrics.RX_BYTES)).isEqualTo(bytes);
    assertThat(snapshot.sum(Metrics.PEER_BYTES)).isEqualTo(2 * bytes);
    assertThat(snapshot.sum(Metrics.XFER_TIME)).isEqualTo(2 * Records.micros(nanos));
    assertThat(snapshot.sum(Metrics.XFER_POST_TIME)).isEqualTo(2 * Records.micros(postNanos));
  }

  @Test
  void largestBatchOfTheLargestOrdinaryValuesDoesNotWrap() {
    var lanes = new Lanes(1, AgentTotals.MAX_BATCH, 0, aggregation);
    for (int i = 0; i < 3 * AgentTotals.MAX_BATCH; i++) {
      lanes.put(SENT, (1L << 53) - 1, 0, 0, null);
    }

    assertThat(snapshot(lanes, peer()).sum(Metrics.TX_BYTES)).isEqualTo(Long.MAX_VALUE);
  }

  @Test
  void producerDrainsItsOwnFullLane() {
    for (int i = 0; i < 101; i++) {
      send(1);
    }

    assertThat(shared.all().stream().mapToLong(lane -> lane.queued().records()).sum())
        .isEqualTo(100);
    assertThat(shared.sum().queued()).isEqualTo(101);
    assertThat(shared.sum().overflowed()).isZero();
  }

  @Test
  void fullLaneWhoseConsumerIsPausedOverflowsIntoTheTotalsAndTheGauge() {
    shared.all().forEach(Lane::tryBecomeConsumer);
    for (long bytes : new long[] {1, 10, 100}) {
      send(bytes);
    }
    shared.all().forEach(Lane::resignAsConsumer);

    assertThat(sum(Metrics.TX_BYTES)).isEqualTo(111);
    assertThat(sum(Metrics.TX_LAST_BYTES)).isEqualTo(100);
    assertThat(shared.sum().queued()).isEqualTo(2);
    assertThat(shared.sum().overflowed()).isOne();

    send(7);
    assertThat(sum(Metrics.TX_LAST_BYTES)).isEqualTo(7);
  }

  @Test
  void laneHasOneOwnerUntilThatEnds() throws InterruptedException {
    Lane lane = shared.ofThread();
    var owned = new CompletableFuture<Boolean>();
    var mayEnd = new CompletableFuture<Boolean>();
    var first =
        new Thread(
            () -> {
              owned.complete(lane.tryOwn());
              mayEnd.join();
            });
    first.start();
    assertThat(owned.join()).isTrue();
    assertThat(lane.tryOwn()).isFalse();

    mayEnd.complete(true);
    first.join();

    assertThat(lane.tryOwn()).isTrue();
  }

  @Test
  void pausedProducerHidesNothingAndStopsNobody() {
    send(1);
    shared.drain();
    Lane home = shared.all().stream().filter(lane -> lane.queued().records() > 0).findAny().get();
    send(100);
    assertThat(home.tryClaim()).isTrue();

    send(10);

    assertThat(sum(Metrics.TX_BYTES)).isEqualTo(111);
    assertThat(shared.sum().queued()).isEqualTo(3);
  }

  @Test
  void recordThatFindsEveryLaneClaimedCountsAsItWouldHaveInALane() {
    var roomy = new Lanes(1, 4, 0, aggregation);
    PeerTotals queued = peer();
    PeerTotals contended = peer();
    shared.all().forEach(Lane::tryClaim);

    for (Lanes lanes : List.of(roomy, shared)) {
      PeerTotals peer = lanes == roomy ? queued : contended;
      lanes.put(Records.transfer(Direction.RX), 5, 9_000, Long.MAX_VALUE, peer);
      lanes.put(SENT, 300, 2_000, 70_000, peer);
      lanes.put(Records.failure(Cause.TIMEOUT), 7, 0, 0, peer);
    }

    assertThat(shared.sum().overflowed()).isEqualTo(3);
    assertThat(snapshot(shared, contended)).hasToString(snapshot(roomy, queued).toString());
  }

  @ParameterizedTest
  @CsvSource({
    "0, 0",
    "499, 0",
    "500, 1",
    "1499, 1",
    "1500, 2",
    "9223372036854775807, 9223372036854776"
  })
  void nanosecondsRoundToTheNearestMicrosecond(long nanos, long micros) {
    assertThat(Records.micros(nanos)).isEqualTo(micros);
  }

  private void send(long bytes) {
    shared.put(SENT, bytes, 0, 0, null);
  }

  private PeerTotals peer() {
    return aggregation.peer(Labels.EMPTY);
  }

  private long sum(Descriptor family) {
    return snapshot(shared, aggregation.peer(Labels.EMPTY)).sum(family);
  }

  private static Snapshot snapshot(Lanes lanes, PeerTotals peer) {
    Figures figures = lanes.sum().totals().figures(0).addAll(peer.figures(0).build()).build();
    return Snapshot.builder().add(new Agent(Labels.EMPTY, figures)).build();
  }
}
