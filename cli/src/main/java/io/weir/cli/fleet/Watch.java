package io.weir.cli.fleet;

import io.weir.spi.RepeatingThread;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;

/** Reads each source on a thread of its own, so that neither keys nor the others wait for one. */
public final class Watch implements AutoCloseable {
  /** With the JVM's start and the report, a command ends within five seconds of its watch. */
  public static final Duration GRACE = Duration.ofMillis(3500);

  /** How many intervals the live percentiles and findings cover, if the heap has room. */
  static final int WINDOW = 10;

  // About what one reading of a busy link takes on the heap.
  private static final long BYTES_PER_ROW = 2500;

  private static final long FOR_EVER = Long.MAX_VALUE / 2;

  /** Where one source learns how it is to read, and leaves the latest states of its endpoints. */
  public final class Slot {
    private volatile List<EndpointState> states;
    private long rows;

    private Slot(Source source) {
      states = List.of(EndpointState.connecting(source.toString(), start));
    }

    Duration interval() {
      return interval;
    }

    boolean isEndless() {
      return limitNanos == FOR_EVER;
    }

    long deadline() {
      return start + limitNanos;
    }

    /** Returns how many intervals to look back. */
    int window() {
      return intervals(fleetRows.get(), Runtime.getRuntime().maxMemory());
    }

    List<EndpointState> states() {
      return states;
    }

    void set(List<EndpointState> latest) {
      long before = rows;
      rows = latest.stream().mapToLong(it -> EndpointState.rows(it.snapshot())).sum();
      fleetRows.addAndGet(rows - before);
      states = latest;
      changes.incrementAndGet();
    }
  }

  private final long start = System.nanoTime();
  private final Duration interval;
  private final long limitNanos;
  private final List<Slot> slots = new ArrayList<>();
  private final List<Thread> threads = new ArrayList<>();
  private final AtomicLong changes = new AtomicLong();
  private final AtomicLong fleetRows = new AtomicLong();

  private Watch(List<Source> sources, Duration interval, long limitNanos) {
    this.interval = interval;
    this.limitNanos = limitNanos;
    for (Source source : sources) {
      var slot = new Slot(source);
      slots.add(slot);
      threads.add(RepeatingThread.daemon("weir-watch", () -> follow(source, slot)));
    }
    threads.forEach(Thread::start);
  }

  private static void follow(Source source, Slot slot) {
    try {
      source.follow(slot);
    } catch (InterruptedException closed) {
      Thread.currentThread().interrupt();
    }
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

  /** Returns a number that grows whenever {@link #states} changes. */
  public long changes() {
    return changes.get();
  }

  public List<EndpointState> states() {
    return slots.stream().flatMap(slot -> slot.states().stream()).toList();
  }

  @Override
  public void close() {
    threads.forEach(Thread::interrupt);
  }

  /** Returns how far to look back, so that the fleet's readings take at most half of the heap. */
  static int intervals(long rows, long heapBytes) {
    long readings = heapBytes / 2 / BYTES_PER_ROW / Math.max(1, rows);
    return (int) Math.max(1, Math.min(WINDOW, readings - 1));
  }
}
