package io.weir.benchmarks.recording;

import io.prometheus.metrics.core.datapoints.CounterDataPoint;
import io.prometheus.metrics.core.datapoints.DistributionDataPoint;
import io.weir.core.Counter;
import io.weir.core.Distribution;
import io.weir.core.Telemetry;
import io.weir.spi.Descriptor;
import io.weir.spi.Descriptor.Kind;
import io.weir.spi.Unit;
import java.util.SplittableRandom;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OperationsPerInvocation;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;
import org.openjdk.jmh.annotations.Warmup;

/** A counter and a histogram of the host's own, beside those of the Prometheus client. */
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.NANOSECONDS)
@Warmup(iterations = 3, time = 500, timeUnit = TimeUnit.MILLISECONDS)
@Measurement(iterations = 4, time = 500, timeUnit = TimeUnit.MILLISECONDS)
@Fork(
    value = 1,
    jvmArgsAppend = {"-XX:+UseG1GC", "-Xms1g", "-Xmx1g", "-XX:+AlwaysPreTouch"})
@State(Scope.Benchmark)
@SuppressWarnings("NullAway.Init")
@OperationsPerInvocation(DeclaredBenchmark.COUNT)
public class DeclaredBenchmark {
  static final int COUNT = 16384;

  private static final Descriptor BYTES =
      Descriptor.of(Kind.COUNTER, "spilled_bytes_total", Unit.BYTES, "Spilled.", "stage");
  private static final Descriptor WAITS =
      Descriptor.of(Kind.HISTOGRAM, "wait_micros", Unit.MICROSECONDS, "Waited.", "stage");

  // Log-uniform, from 5 us to 100 ms.
  private final long[] values =
      new SplittableRandom(1)
          .doubles(COUNT, Math.log(5), Math.log(100_000))
          .mapToLong(exponent -> (long) Math.exp(exponent))
          .toArray();
  private final CounterDataPoint clientCounter = PrometheusSubject.counter(BYTES, "map");
  private final DistributionDataPoint clientHistogram =
      PrometheusSubject.histogram(WAITS, "map", /* fine= */ true);

  private Telemetry telemetry;
  private Counter counter;
  private Distribution distribution;

  @Setup
  public void open() {
    telemetry = WeirSubject.agent().start();
    counter = telemetry.counter(BYTES, "map");
    distribution = telemetry.distribution(WAITS, "map");
  }

  @TearDown
  public void close() {
    telemetry.close();
  }

  @Benchmark
  public void counter() {
    for (long value : values) {
      counter.add(value);
    }
  }

  @Benchmark
  public void counterOfPrometheus() {
    for (long value : values) {
      clientCounter.inc(value);
    }
  }

  @Benchmark
  public void distribution() {
    for (long value : values) {
      distribution.record(value);
    }
  }

  @Benchmark
  public void distributionOfPrometheus() {
    for (long value : values) {
      clientHistogram.observe((double) value);
    }
  }
}
