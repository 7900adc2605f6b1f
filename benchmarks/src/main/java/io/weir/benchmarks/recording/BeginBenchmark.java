package io.weir.benchmarks.recording;

import io.opentelemetry.api.common.Attributes;
import io.opentelemetry.api.incubator.metrics.BoundLongHistogram;
import io.opentelemetry.api.metrics.LongHistogram;
import io.opentelemetry.api.trace.Span;
import io.opentelemetry.api.trace.Tracer;
import io.opentelemetry.context.Context;
import io.opentelemetry.sdk.trace.SdkTracerProvider;
import io.opentelemetry.sdk.trace.samplers.Sampler;
import io.weir.core.Peer;
import io.weir.core.Telemetry;
import io.weir.core.Transfer;
import io.weir.spi.Direction;
import io.weir.spi.Metrics;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;
import org.openjdk.jmh.annotations.Warmup;

/** Follows a transfer from its start, beside its own clock reads and beside a span. */
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.NANOSECONDS)
@Warmup(iterations = 3, time = 500, timeUnit = TimeUnit.MILLISECONDS)
@Measurement(iterations = 4, time = 500, timeUnit = TimeUnit.MILLISECONDS)
@Fork(
    value = 1,
    jvmArgsAppend = {"-XX:+UseG1GC", "-Xms1g", "-Xmx1g", "-XX:+AlwaysPreTouch"})
@State(Scope.Benchmark)
@SuppressWarnings("NullAway.Init")
public class BeginBenchmark {
  private final Tracer tracer =
      SdkTracerProvider.builder().setSampler(Sampler.alwaysOff()).build().get("benchmark");
  private final BoundLongHistogram times =
      new OpenTelemetrySubject(/* peers= */ false).histogram(Metrics.PEER_XFER_TIME_HISTOGRAM, 0);
  private final LongHistogram unboundTimes =
      new OpenTelemetrySubject(/* peers= */ false)
          .unboundHistogram(Metrics.PEER_XFER_TIME_HISTOGRAM);
  private final Attributes labels =
      Attributes.builder()
          .put("backend", "tcp")
          .put("peer", "10.0.0.1")
          .put("direction", "rx")
          .build();

  private Telemetry telemetry;
  private Peer peer;

  @Setup
  public void open() {
    telemetry = WeirSubject.agent().start();
    peer = telemetry.peer("tcp", "10.0.0.1");
    // An engine's agent is old, and G1 charges more for storing a reference in an old object.
    System.gc();
  }

  @TearDown
  public void close() {
    telemetry.close();
  }

  @Benchmark
  public void beginMovedDone() {
    Transfer transfer = telemetry.begin(peer, Direction.RX);
    transfer.moved(4096);
    transfer.done();
  }

  @Benchmark
  public long twoClockReads() {
    return System.nanoTime() + System.nanoTime();
  }

  /** The SDK's stable API, told what Weir is told. */
  @Benchmark
  public Span labelledSpanWithItsHistogram() {
    long start = System.nanoTime();
    Span span = tracer.spanBuilder("transfer").setAllAttributes(labels).startSpan();
    span.end();
    unboundTimes.record(Subject.micros(System.nanoTime() - start), labels);
    return span;
  }

  /** The SDK at its fastest: a span that names no peer, and an incubating bound histogram. */
  @Benchmark
  public Span unsampledSpanWithItsHistogram() {
    long start = System.nanoTime();
    Span span = tracer.spanBuilder("transfer").startSpan();
    span.end();
    times.record(Subject.micros(System.nanoTime() - start), Context.root());
    return span;
  }
}
