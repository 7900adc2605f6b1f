package io.weir.cli.fleet;

import io.weir.spi.RepeatingThread;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** Reads each source on a thread of its own, so that neither keys nor the others wait for one. */
public final class Watch implements AutoCloseable {
  /** With the JVM's start and the report, a command ends within five seconds of its watch. */
  public static final Duration GRACE = Duration.ofMillis(3500);

  /** How many intervals the live percentiles and findings cover, if the heap has room. */
  static final int WINDOW = 10;

  // About what one reading of a busy link takes on the heap.
  private static final long BYTES_PER_ROW = 2500;

  private static final long FOR_EVER = Long.MAX_VALUE / 2;

  final Duration interval;
  final boolean isEndless;

  /** When the last answer must have come, by {@link System#nanoTime}. */
  final long deadline;

  private final List<Thread> threads = new ArrayList<>();

  // Both are guarded by this, once the threads have started.
  private final List<List<EndpointState>> bySource = new ArrayList<>();
  private long fleetRows;

  private Watch(List<Source> sources, Duration interval, long limitNanos) {
    long start = System.nanoTime();
    this.interval = interval;
    this.isEndless = limitNanos == FOR_EVER;
    this.deadline = start + limitNanos;
    for (Source source : sources) {
      int index = bySource.size();
      bySource.add(List.of(EndpointState.connecting(source.toString(), start)));
      threads.add(RepeatingThread.daemon("weir-watch", () -> follow(source, index)));
    }
    threads.forEach(Thread::start);
  }

  private void follow(Source source, int index) {
    try {
      source.follow(this, latest -> set(index, latest));
    } catch (InterruptedException closed) {
      Thread.currentThread().interrupt();
    }
  }

  private synchronized void set(int index, List<EndpointState> latest) {
    fleetRows += rows(latest) - rows(bySource.set(index, latest));
  }

  private static long rows(List<EndpointState> states) {
    return states.stream().mapToLong(it -> EndpointState.rows(it.snapshot())).sum();
  }

  /** Reads the endpoints until it is closed. */
  public static Watch start(List<Source> endpoints, Duration interval) {
    return new Watch(endpoints, interval, FOR_EVER);
  }

  /**
   * Returns each endpoint's state after one interval, and within the grace whatever they do. A
   * Prometheus already has the interval, and takes the time that its queries need.
   */
  public static List<EndpointState> once(List<Source> endpoints, Duration interval, Duration grace)
      throws InterruptedException {
    try (var watch = new Watch(endpoints, interval, interval.plus(grace).toNanos())) {
      for (Thread thread : watch.threads) {
        thread.join();
      }
      return watch.states();
    }
  }

  public synchronized List<EndpointState> states() {
    return bySource.stream().flatMap(List::stream).toList();
  }

  @Override
  public void close() {
    threads.forEach(Thread::interrupt);
  }

  /** Returns how many intervals to look back. */
  synchronized int window() {
    return intervals(fleetRows, Runtime.getRuntime().maxMemory());
  }

  /** Returns how far to look back, so that the fleet's readings take at most half of the heap. */
  static int intervals(long rows, long heapBytes) {
    long readings = heapBytes / 2 / BYTES_PER_ROW / Math.max(1, rows);
    return (int) Math.max(1, Math.min(WINDOW, readings - 1));
  }
}
