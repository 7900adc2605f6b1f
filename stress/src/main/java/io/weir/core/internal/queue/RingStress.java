package io.weir.core.internal.queue;

import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;
import static org.openjdk.jcstress.annotations.Expect.FORBIDDEN;

import org.jspecify.annotations.NullMarked;
import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.JJJ_Result;

/** The two orderings of a ring. These tests share the core's package to reach its parts. */
@NullMarked
public final class RingStress {
  private RingStress() {}

  private static void read(Ring ring, JJJ_Result result) {
    result.r1 = ring.first(0);
    result.r2 = ring.second(0);
    result.r3 = ring.third(0);
  }

  @JCStressTest
  @Outcome(id = "-1, 0, 0", expect = ACCEPTABLE, desc = "Not published yet")
  @Outcome(id = "1, 2, 3", expect = ACCEPTABLE, desc = "Published whole")
  @Outcome(expect = FORBIDDEN, desc = "The tail was visible before the record")
  @State
  public static class Publication {
    private final Ring ring = new Ring(1);

    @Actor
    public void producer() {
      ring.publish(ring.nextSlot(), 1, 2, 3);
    }

    @Actor
    public void consumer(JJJ_Result result) {
      if (ring.published() == 0) {
        result.r1 = -1;
      } else {
        read(ring, result);
      }
    }
  }

  @JCStressTest
  @Outcome(id = "1, 2, 3", expect = ACCEPTABLE, desc = "The old record was read whole")
  @Outcome(expect = FORBIDDEN, desc = "The slot was reused while it was being read")
  @State
  public static class WrapAround {
    private final Ring ring = new Ring(1);

    public WrapAround() {
      ring.publish(ring.nextSlot(), 1, 2, 3);
    }

    @Actor
    public void producer() {
      if (ring.nextSlot() != Ring.FULL) {
        ring.publish(0, 4, 5, 6);
      }
    }

    @Actor
    public void consumer(JJJ_Result result) {
      read(ring, result);
      ring.consumed(1);
    }
  }
}
