package io.weir.engine.aws;

import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;

/**
 * Has calls look at themselves within a second. The SDK tells nobody when an attempt gets its
 * connection, or when its future is canceled. All share one timer, since one for each call would
 * cost more than recording it.
 */
final class Patrol {
  private static final Executor IN_A_SECOND =
      CompletableFuture.delayedExecutor(1, TimeUnit.SECONDS, Runnable::run);

  // Guarded by the class. The references are weak, so that no call is kept for a second.
  private static List<WeakReference<Execution>> due = new ArrayList<>();

  private Patrol() {}

  static synchronized void add(Execution call) {
    if (due.isEmpty()) {
      IN_A_SECOND.execute(Patrol::makeRound);
    }
    due.add(new WeakReference<>(call));
  }

  private static void makeRound() {
    for (WeakReference<Execution> reference : takeDue()) {
      Execution call = reference.get();
      if (call != null) {
        call.look();
      }
    }
  }

  private static synchronized List<WeakReference<Execution>> takeDue() {
    List<WeakReference<Execution>> taken = due;
    due = new ArrayList<>();
    return taken;
  }
}
