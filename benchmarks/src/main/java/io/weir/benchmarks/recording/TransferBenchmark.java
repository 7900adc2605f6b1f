package io.weir.benchmarks.recording;

import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.AuxCounters;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Level;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OperationsPerInvocation;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;
import org.openjdk.jmh.annotations.Warmup;

/** Records one transfer, as fast as the subject allows. {@link Compare} runs it for them all. */
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.NANOSECONDS)
// Two producers and an exporter leave the JIT so little of two cores that it needs several seconds.
@Warmup(iterations = 10, time = 500, timeUnit = TimeUnit.MILLISECONDS)
@Measurement(iterations = 4, time = 500, timeUnit = TimeUnit.MILLISECONDS)
@Fork(
    value = 1,
    jvmArgsAppend = {
      "-XX:+UseG1GC",
      "-Xms1g",
      "-Xmx1g",
      "--add-opens=java.base/jdk.internal.misc=ALL-UNNAMED",
      "-Dagrona.disable.bounds.checks=true"
    })
@SuppressWarnings("NullAway.Init")
public class TransferBenchmark {
  /** The subject that all threads share. */
  @State(Scope.Benchmark)
  public static class Shared {
    @Param({"recorder", "telemetry"})
    public String subject;

    Subject instance;

    @Setup
    public void open() {
      instance = Subject.named(subject);
      // An engine's metrics are old, and G1 charges more for storing a reference in an old object.
      System.gc();
    }

    @TearDown
    public void close() {
      instance.close();
    }
  }

  /** One thread's writer. Every thread counts all records, which leaves their shares right. */
  @State(Scope.Thread)
  @AuxCounters(AuxCounters.Type.EVENTS)
  public static class Producer {
    public long queued;
    public long overflowed;
    public long transfers;

    /** Of the whole process. */
    public long cpuNanos;

    private final Workload workload = new Workload();
    private Subject.Writer writer;
    private Subject.Counts before;
    private long cpuBefore;

    @Setup
    public void open(Shared shared) {
      writer = shared.instance.writer();
    }

    @Setup(Level.Iteration)
    public void begin(Shared shared) {
      before = shared.instance.counts();
      transfers = 0;
      cpuBefore = processCpuNanos();
    }

    @TearDown(Level.Iteration)
    public void end(Shared shared) {
      cpuNanos = processCpuNanos() - cpuBefore;
      Subject.Counts after = shared.instance.counts();
      queued = after.queued() - before.queued();
      overflowed = after.overflowed() - before.overflowed();
    }
  }

  private static long processCpuNanos() {
    return ProcessHandle.current().info().totalCpuDuration().orElseThrow().toNanos();
  }

  @Benchmark
  @OperationsPerInvocation(Workload.BATCH)
  public void transfer(Producer producer) {
    producer.workload.writeBatch(producer.writer);
    producer.transfers += Workload.BATCH;
  }
}
