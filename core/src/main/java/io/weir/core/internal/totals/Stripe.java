package io.weir.core.internal.totals;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import org.jspecify.annotations.Nullable;

/**
 * Something that threads write in turn, each as its only writer for a moment. Nobody waits for a
 * claim: a thread that finds its stripe taken moves to the next and stays there, so busy threads
 * settle on stripes of their own.
 */
@SuppressWarnings({"MultiVariableDeclaration", "unused"})
public abstract class Stripe {
  private static final VarHandle CLAIMED = VarHandles.field(MethodHandles.lookup(), "claimed");

  // How far each thread has moved. It is only a hint, so races are harmless. A ThreadLocal would
  // allocate, and grow with the number of threads.
  private static final byte[] MOVES = new byte[256];

  // The JVM keeps longs in this order, so the unused ones keep two stripes off one cache line. A
  // subclass puts its busy longs next, and ends with as many unused ones.
  private long a0, a1, a2, a3, a4, a5, a6, a7;
  private long claimed;

  /** Claims one of a power of two of stripes, or returns null if all are taken. */
  public static <T extends Stripe> @Nullable T claimAny(T[] stripes) {
    int thread = (int) Thread.currentThread().getId() & (MOVES.length - 1);
    T usual = stripes[stripes.length == 1 ? 0 : (thread + MOVES[thread]) & (stripes.length - 1)];
    return usual.tryClaim() ? usual : claimAnother(stripes, thread);
  }

  private static <T extends Stripe> @Nullable T claimAnother(T[] stripes, int thread) {
    for (int step = 0; step < stripes.length; step++) {
      MOVES[thread]++;
      T next = stripes[(thread + MOVES[thread]) & (stripes.length - 1)];
      if (next.tryClaim()) {
        return next;
      }
    }
    return null;
  }

  /** Makes the caller the writer, unless another thread is. */
  public final boolean tryClaim() {
    // Pairs with the release in unclaim: we see all that the last writer wrote.
    return CLAIMED.compareAndSet(this, 0L, 1L);
  }

  public final void unclaim() {
    CLAIMED.setRelease(this, 0L); // Pairs with the compare-and-set in tryClaim.
  }
}
