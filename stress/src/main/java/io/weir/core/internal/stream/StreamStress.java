package io.weir.core.internal.stream;

import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;
import static org.openjdk.jcstress.annotations.Expect.FORBIDDEN;

import io.weir.core.internal.totals.Records;
import org.jspecify.annotations.NullMarked;
import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.Arbiter;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.JJ_Result;

/** The orderings of the stream. These tests share the core's package to reach its parts. */
@NullMarked
public final class StreamStress {
  private static final int CODE = 0;
  private static final long TORN = 9;
  private static final byte[] WEIGHTS = new byte[RecordRing.CODES];

  static {
    WEIGHTS[CODE] = 1;
  }

  private StreamStress() {}

  /** A ring whose records each have one digit in every word. A reader writes those down in turn. */
  static final class Digits {
    final RecordRing ring;
    final RingCursor cursor;
    final CallBatch batch;
    private long read;

    Digits(int capacity) {
      ring = new RecordRing(capacity, 1);
      cursor = ring.open(WEIGHTS);
      batch = new CallBatch(ring, () -> 0);
    }

    void write(long digit) {
      ring.add(CODE, digit, digit, digit, 0, null);
    }

    void gather(long digit) {
      batch.put(CODE, digit, digit, digit, null);
    }

    void gatherAsGuest(long digit) {
      batch.putAsGuest(CODE, digit, digit, digit, null);
    }

    long read() {
      cursor.take();
      while (cursor.next()) {
        long digit = cursor.word(Records.VALUE);
        boolean whole =
            digit > 0
                && digit == cursor.word(Records.POST_NANOS)
                && digit == cursor.word(Records.NANOS);
        read = 10 * read + (whole ? digit : TORN);
      }
      return read;
    }

    void finish(JJ_Result result) {
      batch.forward();
      result.r1 = read();
      result.r2 = cursor.missed();
    }
  }

  @JCStressTest
  @Outcome(id = "[01], 0", expect = ACCEPTABLE, desc = "Not claimed yet, or published whole")
  @Outcome(expect = FORBIDDEN, desc = "The stamp was visible before the record")
  @State
  public static class Publication {
    private final Digits digits = new Digits(1);

    @Actor
    public void producer() {
      digits.write(1);
    }

    @Actor
    public void consumer(JJ_Result result) {
      digits.finish(result);
    }
  }

  @JCStressTest
  @Outcome(id = "12, 0", expect = ACCEPTABLE, desc = "The old record was read whole")
  @Outcome(id = "2, 1", expect = ACCEPTABLE, desc = "It was evicted and counted")
  @Outcome(expect = FORBIDDEN, desc = "It was torn, or both given and counted, or neither")
  @State
  public static class Lapping {
    private final Digits digits = new Digits(1);

    public Lapping() {
      digits.write(1);
    }

    @Actor
    public void producer() {
      digits.write(2);
    }

    @Actor
    public void consumer() {
      digits.read();
    }

    @Arbiter
    public void count(JJ_Result result) {
      digits.finish(result);
    }
  }

  @JCStressTest
  @Outcome(id = "[12], 1", expect = ACCEPTABLE, desc = "One arrived, and the other was counted")
  @Outcome(expect = FORBIDDEN, desc = "Two producers filled one slot at once")
  @State
  public static class TwoProducersForOneSlot {
    private final Digits digits = new Digits(1);

    @Actor
    public void one() {
      digits.write(1);
    }

    @Actor
    public void other() {
      digits.gather(2);
    }

    @Arbiter
    public void count(JJ_Result result) {
      digits.finish(result);
    }
  }

  @JCStressTest
  @Outcome(id = "123, 0", expect = ACCEPTABLE, desc = "Each once, and in order")
  @Outcome(expect = FORBIDDEN, desc = "Two threads forwarded one record, or one overtook another")
  @State
  public static class TwoForwarders {
    private final Digits digits = new Digits(8);

    @Actor
    public void producer() {
      digits.gather(1);
      digits.gather(2);
      digits.batch.forward();
      digits.gather(3);
    }

    @Actor
    public void reader() {
      digits.batch.forward();
    }

    @Arbiter
    public void count(JJ_Result result) {
      digits.finish(result);
    }
  }

  @JCStressTest
  @Outcome(id = "(123|132|312), 0", expect = ACCEPTABLE, desc = "Each thread's are in order")
  @Outcome(expect = FORBIDDEN, desc = "Two guests shared a slot, or one overtook itself")
  @State
  public static class TwoGuests {
    private final Digits digits = new Digits(8);

    @Actor
    public void one() {
      digits.gatherAsGuest(1);
      digits.gatherAsGuest(2);
    }

    @Actor
    public void other() {
      digits.gatherAsGuest(3);
    }

    @Arbiter
    public void count(JJ_Result result) {
      digits.finish(result);
    }
  }
}
