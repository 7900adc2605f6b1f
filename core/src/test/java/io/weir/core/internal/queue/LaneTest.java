package io.weir.core.internal.queue;

import static io.weir.spi.EventType.MEMORY_REGISTERED;
import static org.assertj.core.api.Assertions.assertThat;

import io.weir.core.internal.aggregate.Aggregation;
import io.weir.core.internal.aggregate.PeerTotals;
import io.weir.core.internal.aggregate.Points;
import io.weir.core.internal.config.EventFilter;
import io.weir.spi.Cause;
import io.weir.spi.Descriptor;
import io.weir.spi.Direction;
import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import io.weir.spi.Snapshot;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class LaneTest {
  private final Aggregation aggregation =
      new Aggregation(List.of(10.0), new EventFilter(List.of()));
  private final SharedLanes shared = new SharedLanes(2, 2, aggregation);
  private final Drain drain = new Drain(shared, aggregation);

  @ParameterizedTest
  @CsvSource({
    "549755813887, 68719476735, 268435454, 2",
    "549755813888, 0, 0, 1",
    "0, 68719476736, 0, 1",
    "0, 0, 268435455, 1"
  })
  void recordTakesTwoSlotsOnlyIfItMustAndIsReadWholeAcrossTheWrap(
      long bytes, long nanos, long postNanos, long queuedOfTwo) {
    PeerTotals peer = peer();
    shared.put(0, 0, 0, null);
    drain.pass();

    for (Direction direction : Direction.values()) {
      shared.put(Records.firstOf(direction, bytes), nanos, postNanos, peer);
    }

    Snapshot snapshot = snapshot(drain, peer);
    assertThat(drain.result().queued()).isEqualTo(1 + queuedOfTwo);
    assertThat(snapshot.sum(Metrics.RX_BYTES)).isEqualTo(bytes);
    assertThat(snapshot.sum(Metrics.PEER_BYTES)).isEqualTo(2 * bytes);
    assertThat(snapshot.sum(Metrics.XFER_TIME)).isEqualTo(2 * Records.micros(nanos));
    assertThat(snapshot.sum(Metrics.XFER_POST_TIME)).isEqualTo(2 * Records.micros(postNanos));
  }

  @Test
  void reusedSlotDoesNotInheritThePeerOfItsLastRecord() {
    PeerTotals peer = peer();
    for (long bytes : new long[] {1, 10, 100}) {
      shared.put(bytes, 0, 0, bytes == 1 ? peer : null);
      drain.pass();
    }

    assertThat(snapshot(drain, peer).sum(Metrics.PEER_BYTES)).isOne();
  }

  @Test
  void numberOfARetiredPeerDoesNotFindItsSuccessor() {
    var directory = new PeerDirectory();
    PeerTotals gone = aggregation.peer(Labels.EMPTY);
    PeerTotals next = aggregation.peer(Labels.EMPTY);
    directory.add(gone);
    int number = gone.number();
    directory.remove(gone);
    directory.add(next);

    assertThat(directory.find(number)).isNull();
    assertThat(directory.find(next.number())).isSameAs(next);
  }

  @Test
  void fullLaneOverflowsIntoTheTotalsAndTheGauge() {
    for (long bytes : new long[] {1, 10, 100}) {
      shared.put(bytes, 0, 0, null);
    }

    assertThat(sum(Metrics.TX_BYTES)).isEqualTo(111);
    assertThat(sum(Metrics.TX_LAST_BYTES)).isEqualTo(100);
    assertThat(drain.result().queued()).isEqualTo(2);
    assertThat(drain.result().overflowed()).isOne();

    shared.put(7, 0, 0, null);
    assertThat(sum(Metrics.TX_LAST_BYTES)).isEqualTo(7);
  }

  @Test
  void recordTornByTwoThreadsOnOneRecorderCannotBreakASnapshot() {
    shared.put(Records.firstOf(Direction.RX, 5), Records.secondOf(MEMORY_REGISTERED), 0, null);

    assertThat(sum(Metrics.MEMORY_REGISTERED_LAST)).isEqualTo(5);

    long packedByTheOtherThread = Records.firstOf(Direction.RX, 5) << 24;
    shared.put(1, packedByTheOtherThread, 0, null);
    shared.put(7, 0, 0, null);

    assertThat(sum(Metrics.TX_BYTES)).isEqualTo(7);
  }

  @Test
  void pausedProducerHidesNothingAndStopsNobody() {
    shared.put(1, 0, 0, null);
    Lane home = shared.lanes().stream().filter(lane -> lane.published() == 1).findAny().get();
    assertThat(home.tryClaim()).isTrue();

    shared.put(10, 0, 0, null);

    assertThat(sum(Metrics.TX_BYTES)).isEqualTo(11);
    assertThat(drain.result().queued()).isEqualTo(2);
  }

  @Test
  void recordThatFindsEveryLaneClaimedCountsAsItWouldHaveInALane() {
    var roomy = new SharedLanes(1, 4, aggregation);
    var roomyDrain = new Drain(roomy, aggregation);
    PeerTotals queued = aggregation.peer(Labels.EMPTY);
    roomyDrain.add(queued);
    PeerTotals contended = peer();
    shared.lanes().forEach(Lane::tryClaim);

    for (long[] words :
        new long[][] {{~5L, Long.MAX_VALUE, 9_000}, {1, Records.secondOf(Cause.TIMEOUT), 7}}) {
      roomy.put(words[0], words[1], words[2], queued);
      shared.put(words[0], words[1], words[2], contended);
    }

    assertThat(drain.result().overflowed()).isEqualTo(2);
    assertThat(snapshot(drain, contended)).hasToString(snapshot(roomyDrain, queued).toString());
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

  private PeerTotals peer() {
    PeerTotals peer = aggregation.peer(Labels.EMPTY);
    drain.add(peer);
    return peer;
  }

  private long sum(Descriptor family) {
    return snapshot(drain, aggregation.peer(Labels.EMPTY)).sum(family);
  }

  private static Snapshot snapshot(Drain drain, PeerTotals peer) {
    Snapshot.Builder snapshot = Snapshot.builder();
    var points = new Points(snapshot, Labels.EMPTY, 0);
    drain.result().totals().appendTo(points);
    drain.result().totals().appendSizesTo(points);
    peer.appendTo(points);
    return snapshot.build();
  }
}
