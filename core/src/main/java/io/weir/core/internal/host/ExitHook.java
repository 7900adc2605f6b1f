package io.weir.core.internal.host;

import io.weir.spi.Setting;
import java.time.Duration;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The one shutdown hook. It exists only while something is open, so it pins no class loader. */
public final class ExitHook {
  // An action keeps its own timeout, but then logs what missed it, and a log can block.
  private static final Duration TIME_TO_LOG = Duration.ofSeconds(2);

  private static final Map<Runnable, Duration> ACTIONS = new HashMap<>();
  private static @Nullable Thread hook;

  private ExitHook() {}

  public static synchronized void add(Runnable action, Duration timeout) {
    ACTIONS.put(action, Duration.ofNanos(Setting.nanos(timeout)).plus(TIME_TO_LOG));
    if (hook == null) {
      Thread thread = Threads.daemon("weir-exit", ExitHook::run);
      if (unlessExiting(() -> Runtime.getRuntime().addShutdownHook(thread))) {
        hook = thread;
      }
    }
  }

  public static synchronized void remove(Runnable action) {
    Thread thread = hook;
    if (ACTIONS.remove(action) != null && ACTIONS.isEmpty() && thread != null) {
      unlessExiting(() -> Runtime.getRuntime().removeShutdownHook(thread));
      hook = null;
    }
  }

  private static boolean unlessExiting(Runnable change) {
    try {
      change.run();
      return true;
    } catch (IllegalStateException exiting) {
      return false;
    }
  }

  /** Runs the actions side by side, so that their deadlines do not add up. */
  private static void run() {
    List<Thread> threads;
    Duration longest;
    synchronized (ExitHook.class) {
      threads = ACTIONS.keySet().stream().map(each -> Threads.daemon("weir-exit", each)).toList();
      longest = threads.isEmpty() ? Duration.ZERO : Collections.max(ACTIONS.values());
    }
    threads.forEach(Thread::start);
    threads.forEach(Deadline.after(longest)::join);
  }
}
