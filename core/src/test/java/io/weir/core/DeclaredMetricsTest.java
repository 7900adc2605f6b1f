package io.weir.core;

import static io.weir.spi.Descriptor.Kind.COUNTER;
import static io.weir.spi.Descriptor.Kind.GAUGE;
import static io.weir.spi.Descriptor.Kind.HISTOGRAM;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.withinPercentage;

import io.weir.spi.Descriptor;
import io.weir.spi.Direction;
import io.weir.spi.Histogram;
import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import io.weir.spi.Problems;
import io.weir.spi.Snapshot;
import io.weir.spi.Unit;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DeclaredMetricsTest {
  private static final Descriptor SPILLED =
      Descriptor.of(COUNTER, "spilled_bytes_total", Unit.BYTES, "Spilled.", "stage");
  private static final Descriptor WAIT =
      Descriptor.of(HISTOGRAM, "wait_micros", Unit.MICROSECONDS, "Waited.");
  private static final Descriptor RATIO =
      Descriptor.of(GAUGE, "ratio", Unit.NONE, "Ratio.", "codec");

  private final Telemetry telemetry = Agents.start("metric.limit", "3");

  @AfterEach
  void close() {
    telemetry.close();
  }

  @Test
  void sameValuesGiveOneSeriesAndThosePastTheLimitCountUnderOther() {
    for (String stage : new String[] {"x\ud800", "x\ud801", null, "map", "map", "d", "e", "map"}) {
      telemetry.counter(SPILLED, stage).add(1);
    }

    assertThat(values(SPILLED, "stage"))
        .containsExactly("x\ufffd 2.0", "unknown 1.0", "map 3.0", "other 2.0");
    assertThat(telemetry.status().problems()).singleElement().asString().contains("metric.limit");
  }

  @Test
  void manyThreadsAreExactAndNeverGoBackwards() {
    Counter counter = telemetry.counter(SPILLED, "map");
    Distribution waits = telemetry.distribution(WAIT);
    Runnable work =
        () -> {
          for (int i = 0; i < 1_000_000; i++) {
            counter.add(3);
            waits.record(i);
          }
        };
    var done =
        CompletableFuture.allOf(
            IntStream.range(0, 16)
                .mapToObj(i -> CompletableFuture.runAsync(work, task -> new Thread(task).start()))
                .toArray(CompletableFuture[]::new));
    for (long seen = 0; !done.isDone(); ) {
      long now = telemetry.snapshot().sum(WAIT);
      assertThat(now).isGreaterThanOrEqualTo(seen);
      seen = now;
    }
    done.join();

    assertThat(telemetry.snapshot().sum(SPILLED)).isEqualTo(48_000_000);
    assertThat(histogram(WAIT).count()).isEqualTo(16_000_000);
    assertThat(histogram(WAIT).sum()).isEqualTo(8 * 999_999L * 1_000_000);
  }

  @Test
  void negativeIsRejectedAndASumSaturates() {
    Counter counter = telemetry.counter(SPILLED, "map");
    counter.add(-1);
    telemetry.distribution(WAIT).record(-1);
    IntStream.range(0, 3).forEach(i -> counter.add(Long.MAX_VALUE));

    assertThat(telemetry.snapshot().sum(Metrics.RECORDS_REJECTED)).isEqualTo(2);
    assertThat(telemetry.snapshot().sum(SPILLED)).isEqualTo(Long.MAX_VALUE);
    assertThat(histogram(WAIT).count()).isZero();
  }

  @ParameterizedTest
  @CsvSource({"MICROSECONDS, 10, 10000000", "BYTES, 256, 1073741824", "NONE, 1, 1048576"})
  void classicBoundsFollowTheUnit(Unit unit, double first, double last) {
    Descriptor family = Descriptor.of(HISTOGRAM, "values", unit, "Values.");
    telemetry.distribution(family).record(Long.MAX_VALUE);

    Histogram values = histogram(family);
    assertThat(List.of(values.bound(0), values.bound(values.buckets() - 2)))
        .containsExactly(first, last);
    assertThat(values.quantile(1)).isCloseTo(0x1p63, withinPercentage(1));
  }

  @ParameterizedTest(name = "{0} us with sigma {1}, and a share of {2} at {3} us")
  @CsvSource({
    "2000, 1, 0, 0",
    "300, 0.5, 0, 0",
    "300, 0.1, 0.02, 120000",
    "20000, 0.1, 0.02, 1200000",
    "4000000, 1, 0, 0"
  })
  void percentilesAreWithinTwoPercent(double median, double sigma, double share, double slow) {
    var random = new Random(1);
    Peer peer = telemetry.peer("tcp", "a");
    Distribution waits = telemetry.distribution(WAIT);
    long[] micros = new long[1_000_000];
    for (int i = 0; i < micros.length; i++) {
      double mode = random.nextDouble() < share ? slow : median;
      micros[i] = Math.round(mode * Math.exp(sigma * random.nextGaussian()));
      waits.record(micros[i]);
      telemetry.transfer(peer, Direction.TX, 1, 1000 * micros[i], 1000 * micros[i]);
    }
    Arrays.sort(micros);

    for (Descriptor family :
        List.of(
            WAIT,
            Metrics.XFER_TIME_HISTOGRAM,
            Metrics.XFER_POST_TIME_HISTOGRAM,
            Metrics.PEER_XFER_TIME_HISTOGRAM)) {
      for (double quantile : new double[] {0.5, 0.99, 0.999}) {
        assertThat(histogram(family).quantile(quantile))
            .as("%s of %s", quantile, family)
            .isCloseTo((double) micros[(int) (quantile * micros.length)], withinPercentage(2));
      }
    }
  }

  @Test
  void gaugeIsFractionalReplacedByALaterBindingAndGoneOnceClosed() {
    Gauge first = telemetry.gauge(RATIO, () -> 0.42, "lz4");
    assertThat(values(RATIO, "codec")).containsExactly("lz4 0.42");

    Gauge second = telemetry.gauge(RATIO, () -> 1.5, "lz4");
    first.close();
    assertThat(values(RATIO, "codec")).containsExactly("lz4 1.5");
    second.close();
    assertThat(values(RATIO, "codec")).isEmpty();
  }

  @Test
  void gaugesPastTwiceTheLimitAreSaidToBeLeftOut() {
    IntStream.range(0, 7).forEach(i -> telemetry.gauge(RATIO, () -> 1, "codec" + i));

    assertThat(telemetry.snapshot().sum(RATIO)).isEqualTo(6);
    assertThat(telemetry.status().problems()).anyMatch(each -> each.contains("are left out"));
  }

  @Test
  void snapshotLeavesABadGaugeForTheWatchToLog() {
    Problems problems = ExporterHost.newProblems();
    var pipeline =
        new Pipeline(Agents.environment(), problems, Labels.EMPTY, (b, a) -> a, () -> 0, true);
    pipeline.declared().gauge(RATIO, () -> -1, new String[] {"lz4"});

    pipeline.snapshot();
    assertThat(problems.list()).isEmpty();
    pipeline.watch();
    assertThat(problems.list()).singleElement().asString().contains("gave -1");
  }

  @Test
  @Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
  void gaugeThatBlocksIsLeftOutAndReportedAndTheRestIsServed() {
    var answer = new CompletableFuture<Double>();
    var calls = new AtomicInteger();
    Descriptor depth = Descriptor.of(GAUGE, "depth", Unit.NONE, "Depth.");
    telemetry.gauge(RATIO, () -> calls.incrementAndGet() * answer.join(), "lz4");
    telemetry.gauge(depth, () -> 7);
    telemetry.counter(SPILLED, "map").add(5);

    for (int scrape = 0; scrape < 3; scrape++) {
      Snapshot snapshot = telemetry.snapshot();
      assertThat(List.of(snapshot.sum(depth), snapshot.sum(SPILLED))).containsExactly(7L, 5L);
      assertThat(snapshot.points(RATIO)).isEmpty();
    }
    assertThat(calls).hasValue(1);
    assertThat(telemetry.status().problems()).singleElement().asString().contains("blocked");

    answer.complete(1.0);
    Agents.eventually().until(() -> !telemetry.snapshot().points(RATIO).isEmpty());
  }

  @Test
  void counterStopsAtTheLargestLong() {
    Counter counter = telemetry.counter(SPILLED, "map");
    for (long amount : new long[] {7, Long.MAX_VALUE, Long.MAX_VALUE, 7}) {
      counter.add(amount);
    }

    assertThat(telemetry.snapshot().sum(SPILLED)).isEqualTo(Long.MAX_VALUE);
  }

  @Test
  void badGaugeIsLeftOutAndReportedOnce() {
    telemetry.gauge(RATIO, () -> Double.NaN, "nan");
    telemetry.gauge(RATIO, () -> -1, "negative");
    telemetry.gauge(RATIO, () -> List.<Double>of().get(0), "throws");
    telemetry.gauge(RATIO, () -> 0.25, "d");
    telemetry.gauge(RATIO, () -> 0.5, "e");
    telemetry.snapshot();

    assertThat(values(RATIO, "codec")).containsExactly("other 0.75");
    assertThat(telemetry.status().problems()).filteredOn(each -> each.contains("gauge")).hasSize(1);
  }

  @ParameterizedTest
  @CsvSource({
    "COUNTER, agent_tx_bytes_total, a, clashes with the counter agent_tx_bytes_total",
    "GAUGE, agent_xfer_time_us_count, a, clashes with the histogram agent_xfer_time_us",
    "GAUGE, spilled_bytes, a, clashes with the counter spilled_bytes_total",
    "COUNTER, spilled_bytes_total, a, labels [stage]",
    "GAUGE, x, le, the label \"le\" is one that Weir sets",
    "GAUGE, x, agent_name, the label \"agent_name\" is one that Weir sets",
    "GAUGE, x, a-b, is not a label name",
    "HISTOGRAM, x, a, Use the method for its kind"
  })
  void clashIsRefusedWhenBound(Descriptor.Kind kind, String name, String label, String message) {
    telemetry.counter(SPILLED, "map").add(1);
    Descriptor family = Descriptor.of(kind, name, Unit.BYTES, "Help.", label);

    assertThatIllegalArgumentException()
        .isThrownBy(
            () -> {
              if (kind == GAUGE) {
                telemetry.gauge(family, () -> 1, "v");
              } else {
                telemetry.counter(family, "v");
              }
            })
        .withMessageContaining(message);
    assertThat(telemetry.snapshot().sum(SPILLED)).isOne();
  }

  @Test
  void wrongNumberOfValuesNamesTheLabels() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> telemetry.counter(SPILLED))
        .withMessageContaining("one for each of [stage]");
  }

  @Test
  void lastSnapshotKeepsTheFinalValuesAndAnAgentThatIsOffTakesAnyCall() {
    Counter counter = telemetry.counter(SPILLED, "map");
    telemetry.gauge(RATIO, () -> 2, "lz4");
    counter.add(1);
    telemetry.close();
    counter.add(1);

    Snapshot last = telemetry.snapshot();
    assertThat(List.of(last.sum(SPILLED), last.sum(RATIO))).containsExactly(1L, 2L);
    try (Telemetry off = Agents.start("enable", "no")) {
      off.counter(SPILLED, "map").add(1);
      off.begin(off.namedPeer("tcp", "a"), Direction.TX).done();
      assertThat(off.snapshot().families())
          .extracting(each -> each.descriptor())
          .containsOnly(Metrics.PROBLEMS);
    }
  }

  private Histogram histogram(Descriptor family) {
    return telemetry.snapshot().points(family).get(0).histogram();
  }

  private List<String> values(Descriptor family, String label) {
    return telemetry.snapshot().points(family).stream()
        .map(point -> point.labels().get(label).get() + " " + point.doubleValue())
        .toList();
  }
}
