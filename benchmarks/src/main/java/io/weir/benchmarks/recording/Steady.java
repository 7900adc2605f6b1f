package io.weir.benchmarks.recording;

import com.sun.management.ThreadMXBean;
import io.weir.core.EventSink;
import io.weir.core.Telemetry;
import io.weir.spi.EventCursor;
import io.weir.spi.Exporter;
import io.weir.spi.Metrics;
import io.weir.spi.Snapshot;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.Locale;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Function;
import java.util.stream.Stream;

/** What JMH cannot show: idle CPU, and the raw stream at a steady rate. */
final class Steady {
  private static final ThreadMXBean THREADS = (ThreadMXBean) ManagementFactory.getThreadMXBean();
  private static final int SECONDS = 10;
  private static final int PER_SECOND = 1_000_000;

  private Steady() {}

  public static void main(String[] arguments) throws InterruptedException {
    steady("Recorder", Telemetry::recorder);
    steady("Telemetry", telemetry -> telemetry);
    idle();
  }

  private static void steady(String name, Function<Telemetry, EventSink> choose) {
    try (Telemetry telemetry = WeirSubject.agent().start()) {
      var reader = new RawReader();
      telemetry.addExporter("raw", reader);
      EventSink sink = choose.apply(telemetry);
      Subject.Writer writer =
          (peer, direction, bytes, post, total) -> sink.transfer(direction, bytes, post, total);
      var workload = new Workload();
      pace(workload, writer, 2);
      telemetry.flush();

      long exporter =
          weirThreads().filter(t -> t.getName().endsWith("raw")).toList().get(0).getId();
      long received = reader.records;
      long skipped = telemetry.snapshot().sum(Metrics.EXPORTER_EVENTS_SKIPPED);
      long cpu = THREADS.getThreadCpuTime(exporter);
      long ownBytes = THREADS.getCurrentThreadAllocatedBytes();
      pace(workload, writer, SECONDS);
      ownBytes = THREADS.getCurrentThreadAllocatedBytes() - ownBytes;
      cpu = THREADS.getThreadCpuTime(exporter) - cpu;
      telemetry.flush();
      print(
          "%s, %d transfers in %d s: %d in the raw stream, %d events missed; its reader at %.1f%% of a"
              + " core; the producer allocated %d B",
          name,
          SECONDS * PER_SECOND,
          SECONDS,
          reader.records - received,
          telemetry.snapshot().sum(Metrics.EXPORTER_EVENTS_SKIPPED) - skipped,
          percentOfACore(cpu),
          ownBytes);
    }
  }

  /** Writes a millisecond's worth at a time, and catches up after a stall. */
  private static void pace(Workload workload, Subject.Writer writer, int seconds) {
    long start = System.nanoTime();
    for (int millisecond = 1; millisecond <= 1000 * seconds; millisecond++) {
      for (int i = 0; i < PER_SECOND / 1000; i++) {
        workload.writeNext(writer);
      }
      LockSupport.parkNanos(start + millisecond * 1_000_000L - System.nanoTime());
    }
  }

  private static void idle() throws InterruptedException {
    try (Telemetry telemetry = WeirSubject.agent().start()) {
      TimeUnit.SECONDS.sleep(1);
      long cpu = weirCpuNanos();
      TimeUnit.SECONDS.sleep(SECONDS);
      print("Idle: %.3f%% of a core", percentOfACore(weirCpuNanos() - cpu));
    }
  }

  private static Stream<Thread> weirThreads() {
    return Thread.getAllStackTraces().keySet().stream().filter(t -> t.getName().startsWith("weir"));
  }

  private static long weirCpuNanos() {
    return weirThreads().mapToLong(thread -> THREADS.getThreadCpuTime(thread.getId())).sum();
  }

  private static double percentOfACore(long cpuNanos) {
    return 100.0 * cpuNanos / TimeUnit.SECONDS.toNanos(SECONDS);
  }

  @SuppressWarnings("AnnotateFormatMethod")
  private static void print(String format, Object... values) {
    System.out.println(String.format(Locale.ROOT, format, values));
  }

  static final class RawReader implements Exporter {
    // Read after a flush, which orders it.
    long records;

    @Override
    public boolean wantsEvents() {
      return true;
    }

    @Override
    public Duration interval(Duration configured) {
      return ON_DEMAND;
    }

    @Override
    public void events(EventCursor events) {
      while (events.next()) {
        records++;
      }
    }

    @Override
    public void export(Snapshot snapshot) {}
  }
}
