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

  /** A ring of one slot, as a lane or a mailbox would hold it. */
  static final class OneSlot {
    final Ring ring = new Ring(1);
    private final long[] words = new long[3];

    void offer(long first) {
      if (ring.hasRoom(1)) {
        words[0] = first;
        words[1] = first + 1;
        words[2] = first + 2;
        ring.publish(1);
      }
    }

    void read(JJJ_Result result) {
      result.r1 = words[0];
      result.r2 = words[1];
      result.r3 = words[2];
    }
  }

  @JCStressTest
  @Outcome(id = "-1, 0, 0", expect = ACCEPTABLE, desc = "Not published yet")
  @Outcome(id = "1, 2, 3", expect = ACCEPTABLE, desc = "Published whole")
  @Outcome(expect = FORBIDDEN, desc = "The tail was visible before the record")
  @State
  public static class Publication {
    private final OneSlot slot = new OneSlot();

    @Actor
    public void producer() {
      slot.offer(1);
    }

    @Actor
    public void consumer(JJJ_Result result) {
      if (slot.ring.published() == 0) {
        result.r1 = -1;
      } else {
        slot.read(result);
      }
    }
  }

  @JCStressTest
  @Outcome(id = "1, 2, 3", expect = ACCEPTABLE, desc = "The old record was read whole")
  @Outcome(expect = FORBIDDEN, desc = "The slot was reused while it was being read")
  @State
  public static class WrapAround {
    private final OneSlot slot = new OneSlot();

    public WrapAround() {
      slot.offer(1);
    }

    @Actor
    public void producer() {
      slot.offer(4);
    }

    @Actor
    public void consumer(JJJ_Result result) {
      slot.read(result);
      slot.ring.consumed(1);
    }
  }
}
