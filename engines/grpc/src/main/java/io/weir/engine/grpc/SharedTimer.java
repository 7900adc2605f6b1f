package io.weir.engine.grpc;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;

/** Runs short tasks in rounds, so that a thousand calls that wait need one timer between them. */
final class SharedTimer {
  private static final Executor IN_A_SECOND =
      CompletableFuture.delayedExecutor(1, TimeUnit.SECONDS, Runnable::run);

  // Guarded by the class.
  private static List<Runnable> due = new ArrayList<>();

  private SharedTimer() {}

  static synchronized void withinASecond(Runnable task) {
    if (due.isEmpty()) {
      IN_A_SECOND.execute(SharedTimer::runRound);
    }
    due.add(task);
  }

  /** A task may ask a call that the application has wrapped, so its future takes what it throws. */
  @SuppressWarnings("FutureReturnValueIgnored")
  private static void runRound() {
    for (Runnable task : takeDue()) {
      CompletableFuture.runAsync(task, Runnable::run);
    }
  }

  private static synchronized List<Runnable> takeDue() {
    List<Runnable> taken = due;
    due = new ArrayList<>();
    return taken;
  }
}
