package io.weir.cli.fleet;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.weir.spi.Problems;
import io.weir.spi.RepeatingThread;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicLong;

/** Reads each source on a thread of its own, so that neither keys nor the others wait for one. */
public final class Watch implements AutoCloseable {
  /** With the JVM's start and the report, a command ends within five seconds of its watch. */
  public static final Duration GRACE = Duration.ofMillis(3500);

  /** How many intervals the live percentiles and findings cover, if the heap has room. */
  static final int WINDOW = 10;

  // About what one reading of a busy link takes on the heap.
  private static final long BYTES_PER_ROW = 2500;

  // How much of the grace is kept for the last answer when the one before it came late.
  private static final long LAST_ANSWER_NANOS = Duration.ofMillis(2500).toNanos();

  private static final long FOR_EVER = Long.MAX_VALUE / 2;

  private final long intervalNanos;
  private final boolean endless;
  private final List<List<EndpointState>> states = new CopyOnWriteArrayList<>();
  private final List<Thread> threads = new ArrayList<>();
  private final AtomicLong changes = new AtomicLong();
  private final AtomicLong fleetRows = new AtomicLong();

  private Watch(List<Source> endpoints, Duration interval, long limitNanos) {
    intervalNanos = interval.toNanos();
    endless = limitNanos == FOR_EVER;
    long start = System.nanoTime();
    for (Source source : endpoints) {
      int index = states.size();
      states.add(List.of(EndpointState.connecting(source.toString(), start)));
      Runnable follow =
          source instanceof MetricsEndpoint endpoint
              ? () -> follow(endpoint, index, start + limitNanos)
              : () -> follow((PrometheusSource) source, index);
      threads.add(RepeatingThread.daemon("weir-watch", follow));
    }
    threads.forEach(Thread::start);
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
    return states.stream().flatMap(List::stream).toList();
  }

  @Override
  public void close() {
    threads.forEach(Thread::interrupt);
  }

  private EndpointState first(int index) {
    return states.get(index).get(0);
  }

  private void follow(PrometheusSource source, int index) {
    Duration interval = Duration.ofNanos(intervalNanos);
    try {
      for (long answered = System.nanoTime(), pause = 0; ; NANOSECONDS.sleep(pause)) {
        long start = System.nanoTime();
        pause = intervalNanos;
        try {
          states.set(index, source.read(interval, states.get(index)));
          answered = System.nanoTime();
          pause = Math.max(pause, source.pause().toNanos());
        } catch (IOException | RuntimeException | OutOfMemoryError e) {
          // One server that fails is one finding, and says nothing of the endpoints behind it.
          EndpointState server = EndpointState.connecting(source.toString(), answered);
          states.set(index, List.of(server.lost(Problems.describe(e), System.nanoTime())));
        }
        changes.incrementAndGet();
        if (!endless) {
          return;
        }
        // Others use that server too, so it rests for at least as long as it has worked.
        pause = Math.max(pause, System.nanoTime() - start);
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  private void follow(MetricsEndpoint endpoint, int index, long deadline) {
    try {
      for (boolean first = true; ; first = false) {
        // Our own parsing moves the deadline: for a huge fleet, a late report beats a false one.
        deadline += read(endpoint, index, deadline - System.nanoTime());
        changes.incrementAndGet();
        if (!endless && (!first || first(index).isLost())) {
          return;
        }
        long now = System.nanoTime();
        long due = first(index).isLive() ? first(index).nanos() - now : 0;
        // An endpoint that is slow to answer still gets a rest.
        long pause = Math.max(due + intervalNanos, intervalNanos / 2);
        NANOSECONDS.sleep(Math.min(pause, deadline - LAST_ANSWER_NANOS - now));
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  /** Brings an endpoint's state up to date, and returns how long its answer then kept us busy. */
  private long read(MetricsEndpoint endpoint, int index, long nanosLeft)
      throws InterruptedException {
    EndpointState before = first(index);
    try {
      MetricsEndpoint.Answer answer =
          endpoint.read(Duration.ofNanos(Math.min(nanosLeft, MetricsEndpoint.TIMEOUT.toNanos())));
      int more = EndpointState.rows(answer.snapshot()) - EndpointState.rows(before.snapshot());
      int intervals = intervals(fleetRows.get() + more, Runtime.getRuntime().maxMemory());
      states.set(index, List.of(before.answered(answer.snapshot(), answer.nanos(), intervals)));
      fleetRows.addAndGet(more);
      return System.nanoTime() - answer.receivedNanos();
    } catch (IOException | RuntimeException | OutOfMemoryError e) {
      // Were this thread to die, its last rows would pass for live ones.
      states.set(index, List.of(before.lost(Problems.describe(e), System.nanoTime())));
      return 0;
    }
  }

  /** Returns how far to look back, so that the fleet's readings take at most half of the heap. */
  static int intervals(long rows, long heapBytes) {
    long readings = heapBytes / 2 / BYTES_PER_ROW / Math.max(1, rows);
    return (int) Math.max(1, Math.min(WINDOW, readings - 1));
  }
}
