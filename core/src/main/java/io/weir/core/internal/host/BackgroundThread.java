package io.weir.core.internal.host;

import io.weir.core.internal.peer.Ticks;
import io.weir.core.internal.queue.Drain;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongUnaryOperator;

/**
 * The one thread that a source has besides its exporters'. It runs a watch about once a second, to
 * log what producers and stuck exporters cannot, and for a Java agent it drains in between.
 *
 * <p>Producers never wake it, which would cost them a system call. It paces itself by how full it
 * finds the lanes instead, and a wrong guess costs only some overflow.
 */
public final class BackgroundThread {
  private static final long SHORTEST_PAUSE = TimeUnit.MICROSECONDS.toNanos(16);
  private static final long BUSY_PAUSE = TimeUnit.MILLISECONDS.toNanos(1);
  // A default lane lasts 32 ms at a million transfers a second.
  private static final long IDLE_PAUSE = TimeUnit.MILLISECONDS.toNanos(28);
  private static final long WATCH_INTERVAL = TimeUnit.SECONDS.toNanos(1);

  private final LongUnaryOperator work;
  private final Runnable watch;
  private final Thread thread;
  private volatile boolean stopped;

  /** The work is given the last pause, and returns the next. */
  private BackgroundThread(String name, LongUnaryOperator work, Runnable watch) {
    this.work = work;
    this.watch = watch;
    this.thread = Threads.daemon(name, this::run);
  }

  public static BackgroundThread draining(Drain drain, Ticks ticks, Runnable watch) {
    return new BackgroundThread(
        "weir-drain",
        pause -> {
          ticks.tick();
          return nextPause(pause, drain.pass());
        },
        () -> {
          ticks.suspend(); // The host's log may block, and moving transfers must not look stuck.
          watch.run();
        });
  }

  public static BackgroundThread watching(Runnable watch) {
    return new BackgroundThread("weir-watch", pause -> WATCH_INTERVAL, watch);
  }

  public void start() {
    thread.start();
  }

  public void stop(Deadline deadline) {
    stopped = true;
    LockSupport.unpark(thread);
    deadline.join(thread);
  }

  private void run() {
    long pause = BUSY_PAUSE;
    long watched = System.nanoTime();
    while (!stopped) {
      try {
        pause = work.applyAsLong(pause);
        if (System.nanoTime() - watched >= WATCH_INTERVAL) {
          watched = System.nanoTime();
          watch.run();
        }
      } catch (OutOfMemoryError e) {
        pause = IDLE_PAUSE; // The host may recover, and until then overflow keeps the totals.
      }
      Thread.interrupted(); // A stray interrupt would turn every pause into a spin.
      if (!stopped) { // The work may have used up the permit that stop gave.
        LockSupport.parkNanos(pause);
      }
    }
  }

  /** Aims to find the fullest lane about an eighth full. */
  static long nextPause(long pause, double fill) {
    if (fill > 0.5) {
      return 0;
    }
    long wanted = fill > 0.125 ? pause / 2 : Math.max(2 * pause, SHORTEST_PAUSE);
    return Math.min(wanted, fill == 0 ? IDLE_PAUSE : BUSY_PAUSE);
  }
}
