package io.weir.core;

import static io.weir.spi.Direction.RX;
import static io.weir.spi.Direction.TX;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.ThreadMXBean;
import io.weir.core.internal.stream.TransferReader;
import io.weir.core.internal.totals.StripedHistogram;
import io.weir.spi.Descriptor;
import io.weir.spi.Descriptor.Kind;
import io.weir.spi.ErrorStatus;
import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import io.weir.spi.Snapshot;
import io.weir.spi.TransferScope;
import io.weir.spi.Unit;
import io.weir.testing.Logs;
import io.weir.testing.Model;
import java.lang.management.ManagementFactory;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class ExactnessTest {
  private static final int THREADS = 8;

  @Test
  void hundredMillionTransfersThroughTheSmallestLanesAreExactAndNeverGoBackwards() {
    int each = 100_000_000 / THREADS;
    var blocked = new Probe().raw().blocking();
    var healthy = new Probe();
    try (Telemetry telemetry = Agents.start("lane.capacity", "2", "run.interval", "10ms")) {
      telemetry.addExporter("blocked", blocked);
      telemetry.addExporter("throwing", new Probe().raw().throwing(new IllegalStateException()));
      telemetry.addExporter("healthy", healthy);

      watchWhileProducing(
          telemetry,
          thread -> {
            EventSink sink = thread % 2 == 0 ? telemetry : telemetry.recorder();
            for (int i = 0; i < each; i++) {
              sink.transfer(i % 2 == 0 ? TX : RX, i, 2_000, i % 4 == 0 ? 10_000 : 11_000);
            }
          });
      assertThat(blocked.exports).hasValue(0);
      blocked.release();
    }

    long half = each / 2;
    assertThat(healthy.sum(Metrics.TX_REQUESTS)).isEqualTo(50_000_000);
    assertThat(healthy.sum(Metrics.RX_REQUESTS)).isEqualTo(50_000_000);
    assertThat(healthy.sum(Metrics.TX_BYTES)).isEqualTo(THREADS * half * (half - 1));
    assertThat(healthy.sum(Metrics.RX_BYTES)).isEqualTo(THREADS * half * half);
    assertThat(healthy.sum(Metrics.XFER_POST_TIME)).isEqualTo(200_000_000);
    assertThat(healthy.sum(Metrics.XFER_TIME)).isEqualTo(1_075_000_000);
    var times = healthy.last.points(Metrics.XFER_TIME_HISTOGRAM).get(0).histogram();
    assertThat(List.of(times.count(0), times.count(1))).containsExactly(25_000_000L, 75_000_000L);
    assertThat(healthy.sum(Metrics.RECORDS_OVERFLOWED)).isPositive();
    assertThat(healthy.sum(Metrics.EVENTS_DROPPED)).isZero();
    assertThat(blocked.events.get() + blocked.missed.get()).isEqualTo(400_000_000);
  }

  @Test
  void peersAddUpToTheAgentUnderOverflowChurnAndPastTheLimit() {
    try (Telemetry telemetry =
        Agents.start(
            "lane.capacity", "64", "peer.limit", "5", "peer.grace", "inf", "peer.ttl", "1ms")) {
      watchWhileProducing(
          telemetry,
          thread -> {
            EventSink sink = thread % 2 == 0 ? telemetry : telemetry.recorder();
            for (int connection = 0; connection < 500; connection++) {
              try (Peer peer = telemetry.peer("tcp", "host" + connection % 9 + ":" + thread)) {
                for (int i = 0; i < 500; i++) {
                  peer.begin();
                  sink.transfer(peer, i % 2 == 0 ? TX : RX, 3, 0, 7_000);
                  peer.end();
                }
                sink.error(peer, ErrorStatus.CANCELED);
              }
            }
          });

      Snapshot snapshot = telemetry.snapshot();
      assertThat(snapshot.sum(Metrics.PEER_BYTES, Labels.of("direction", "tx")))
          .isEqualTo(snapshot.sum(Metrics.TX_BYTES))
          .isEqualTo(3_000_000);
      assertThat(snapshot.sum(Metrics.PEER_REQUESTS)).isEqualTo(2_000_000);
      assertThat(snapshot.sum(Metrics.PEER_ERRORS))
          .isEqualTo(snapshot.sum(Metrics.ERRORS))
          .isEqualTo(4000);
      assertThat(snapshot.sum(Metrics.PEER_IN_FLIGHT)).isZero();
      assertThat(snapshot.points(Metrics.PEER_ERRORS)).hasSize(6);
    }
  }

  private static void watchWhileProducing(Telemetry telemetry, IntConsumer producer) {
    CompletableFuture<Void> done =
        CompletableFuture.allOf(
            IntStream.range(0, THREADS)
                .mapToObj(
                    i ->
                        CompletableFuture.runAsync(
                            () -> producer.accept(i), task -> new Thread(task).start()))
                .toArray(CompletableFuture[]::new));
    Map<String, Long> before = Map.of();
    while (!done.isDone()) {
      Map<String, Long> after = Model.read(telemetry.snapshot(), false);
      before.forEach(
          (key, value) -> assertThat(after.get(key)).as(key).isGreaterThanOrEqualTo(value));
      before = after;
    }
    done.join();
  }

  @Test
  void threadsThatShareOneRecorderAreExact() {
    try (Telemetry telemetry = Agents.start();
        Recorder recorder = telemetry.recorder()) {
      Peer peer = telemetry.peer("tcp", "a");
      watchWhileProducing(
          telemetry,
          thread -> {
            for (int i = 0; i < 2_000_000; i++) {
              recorder.transfer(peer, TX, 3, 0, 0);
            }
          });

      Snapshot snapshot = telemetry.snapshot();
      assertThat(snapshot.sum(Metrics.TX_REQUESTS)).isEqualTo(THREADS * 2_000_000L);
      assertThat(snapshot.sum(Metrics.PEER_BYTES)).isEqualTo(THREADS * 6_000_000L);
    }
  }

  @Test
  void rawEventsHaveNoGapAndKeepEachThreadsOrderWhileTheStreamHasRoom() {
    int each = 10_000;
    var probe = new Probe().raw();
    try (Telemetry telemetry = Agents.start("lane.capacity", "2")) {
      telemetry.addExporter("probe", probe);
      watchWhileProducing(
          telemetry,
          thread -> {
            EventSink sink = thread % 2 == 0 ? telemetry : telemetry.recorder();
            IntStream.range(0, each).forEach(i -> sink.memoryRegistered(thread * each + i));
          });
    }

    int[] seen = new int[THREADS];
    for (String record : probe.records) {
      int value = Integer.parseInt(record.replaceAll("\\D", ""));
      assertThat(value % each).isEqualTo(seen[value / each]++);
    }
    assertThat(seen).containsOnly(each);
  }

  @Test
  void badCallIsRejectedWholeCountedAndLoggedOnce() {
    try (Logs logs = Logs.capture()) {
      Telemetry telemetry = Agents.start();
      for (EventSink sink : List.of(telemetry, telemetry.recorder())) {
        sink.transfer(TX, -1, 1000, 1000);
        sink.transfer(TX, 1, -1, 1000);
        sink.transfer(RX, 1, 1000, Long.MIN_VALUE);
        sink.transfer(null, 1, 1000, 1000);
        sink.memoryRegistered(-1);
        sink.memoryDeregistered(-1);
        sink.error(null);
      }
      telemetry.close();

      assertThat(telemetry.snapshot().sum(Metrics.RECORDS_REJECTED)).isEqualTo(14);
      assertThat(Model.read(telemetry.snapshot(), false)).isEmpty();
      assertThat(logs.warnings()).singleElement().asString().contains("negative value");
    }
  }

  @Test
  void sumSaturatesAndOtherSeriesSurvive() {
    try (Telemetry telemetry = Agents.start("lane.capacity", "2")) {
      for (int i = 0; i < 2000; i++) {
        telemetry.transfer(TX, Long.MAX_VALUE, Long.MAX_VALUE, 1000);
      }

      Snapshot snapshot = telemetry.snapshot();
      assertThat(snapshot.sum(Metrics.TX_BYTES)).isEqualTo(Long.MAX_VALUE);
      assertThat(snapshot.sum(Metrics.XFER_POST_TIME)).isEqualTo(Long.MAX_VALUE);
      assertThat(snapshot.sum(Metrics.XFER_TIME)).isEqualTo(2000);
      assertThat(snapshot.sum(Metrics.TX_REQUESTS)).isEqualTo(2000);
    }
  }

  @Test
  void threadIdBeyondAnIntIsRecorded() throws InterruptedException {
    try (Telemetry telemetry = Agents.start()) {
      for (long id : new long[] {1L << 31, (1L << 32) - 1, Long.MAX_VALUE}) {
        Thread thread =
            new Thread(() -> telemetry.transfer(TX, 1, 0, 0)) {
              @Override
              public long getId() {
                return id;
              }
            };
        thread.start();
        thread.join();
      }

      assertThat(telemetry.snapshot().sum(Metrics.TX_BYTES)).isEqualTo(3);
    }
  }

  @Test
  void leakedRecordersShareLanesPastTheLimitAndClosedOnesAreReused() {
    try (Telemetry telemetry = Agents.start("recorder.limit", "2")) {
      for (int i = 0; i < 10_000; i++) {
        try (Recorder recorder = telemetry.recorder()) {
          recorder.transfer(TX, 1, 0, 0);
        }
      }
      assertThat(telemetry.snapshot().sum(Metrics.RECORDERS_SHARED)).isZero();
      for (int i = 0; i < 100_000; i++) {
        telemetry.recorder().transfer(TX, 1, 0, 0);
      }

      Snapshot snapshot = telemetry.snapshot();
      assertThat(snapshot.sum(Metrics.TX_BYTES)).isEqualTo(110_000);
      assertThat(snapshot.sum(Metrics.RECORDERS)).isEqualTo(2);
      assertThat(snapshot.sum(Metrics.RECORDERS_SHARED)).isEqualTo(99_998);
      assertThat(telemetry.status().problems())
          .singleElement()
          .asString()
          .contains("recorder.limit");
    }
  }

  @Test
  void recordingAndDrainingAllocateNothingForAnEvent() {
    var threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    var settings = Agents.environment().with("lane.capacity", "1024");
    var pipeline =
        new Pipeline(
            settings, ExporterHost.newProblems(), Labels.EMPTY, (b, a) -> a, () -> 0, true);
    EventSink[] sinks = {pipeline.recorder(), pipeline.sharedRecorder()};
    Peer peer = pipeline.peer("tcp", "peer", true);
    Transfer reused = pipeline.begin(peer, RX);
    Descriptor times = Descriptor.of(Kind.HISTOGRAM, "times", Unit.MICROSECONDS, "Times.");
    StripedHistogram declared = pipeline.declared().histogram(times, new String[0]);
    new TransferReader(pipeline.stream(), TransferScope.ALL);
    long allocated = 0;

    // The first round links the call sites.
    for (int round = 0; round < 2; round++) {
      allocated = -threads.getCurrentThreadAllocatedBytes();
      for (int i = 1; i <= 200_000; i++) {
        sinks[i % 2].transfer(peer, TX, i, i, i);
        sinks[i % 2].error(peer, ErrorStatus.BACKEND);
        declared.add(i);
        reused.restart();
        reused.moved(i);
        reused.done();
        if (i % 2000 == 0) {
          pipeline.lanes().drain();
        }
      }
      allocated += threads.getCurrentThreadAllocatedBytes();
    }

    assertThat(allocated)
        .as("bytes for 1,200,000 calls; the JIT may cost a few")
        .isLessThan(20_000);
    assertThat(pipeline.snapshot().sum(Metrics.RECORDS_QUEUED)).isEqualTo(1_200_000);
  }
}
