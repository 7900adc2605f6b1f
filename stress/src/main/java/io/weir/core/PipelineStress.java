package io.weir.core;

import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;
import static org.openjdk.jcstress.annotations.Expect.FORBIDDEN;

import io.weir.core.internal.queue.Lanes;
import io.weir.core.internal.totals.Aggregation;
import io.weir.core.internal.totals.Records;
import io.weir.spi.Direction;
import io.weir.spi.Figures;
import io.weir.spi.Metrics;
import org.jspecify.annotations.NullMarked;
import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.Arbiter;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.JJJ_Result;
import org.openjdk.jcstress.infra.results.JJ_Result;
import org.openjdk.jcstress.infra.results.J_Result;

/** Exactness under races. Each record has its own decimal digit, so a sum shows which counted. */
@NullMarked
public final class PipelineStress {
  private PipelineStress() {}

  /** One shared lane with room for one record. */
  static class OneSlot {
    private final Aggregation aggregation = Pipeline.aggregation(Pipelines.SMALL);
    final Lanes lanes = new Lanes(1, 1, 0, aggregation);

    void send(long bytes) {
      lanes.put(Records.transfer(Direction.TX), bytes, 0, 0, null);
    }

    long sent() {
      Figures figures = lanes.sum().totals().figures(0).build();
      return figures.histogram(Metrics.XFER_SIZE_HISTOGRAM).orElseThrow().sum();
    }
  }

  @JCStressTest
  @Outcome(id = "11, [01]", expect = ACCEPTABLE, desc = "Queued or overflowed, and counted once")
  @Outcome(expect = FORBIDDEN, desc = "Lost or counted twice as two consumers met")
  @State
  public static class OverflowHandOver {
    private final OneSlot slot = new OneSlot();

    @Actor
    public void producer() {
      slot.send(1);
      slot.send(10);
    }

    @Actor
    public void drain() {
      slot.lanes.drain();
    }

    @Arbiter
    public void total(JJ_Result result) {
      result.r1 = slot.sent();
      result.r2 = slot.lanes.sum().overflowed();
    }
  }

  @JCStressTest
  @Outcome(id = "1111, 4", expect = ACCEPTABLE, desc = "All counted")
  @Outcome(expect = FORBIDDEN, desc = "Two threads were the lane's producer at once")
  @State
  public static class TwoProducers {
    private final OneSlot slot = new OneSlot();

    @Actor
    public void one() {
      slot.send(1);
      slot.send(10);
    }

    @Actor
    public void other() {
      slot.send(100);
      slot.send(1000);
    }

    @Arbiter
    public void total(JJ_Result result) {
      result.r1 = slot.sent();
      result.r2 = slot.lanes.sum().totals().records();
    }
  }

  @JCStressTest
  @Outcome(id = "1111", expect = ACCEPTABLE, desc = "All counted")
  @Outcome(expect = FORBIDDEN, desc = "Two threads owned the recorder's lane at once")
  @State
  public static class TwoThreadsOnOneRecorder {
    private final Pipeline pipeline = Pipelines.start(Pipelines.SMALL, System::nanoTime);
    private final Recorder recorder = pipeline.recorder();

    @Actor
    public void one() {
      recorder.transfer(Direction.TX, 1, 0, 0);
      recorder.transfer(Direction.TX, 10, 0, 0);
    }

    @Actor
    public void other() {
      recorder.transfer(Direction.TX, 100, 0, 0);
      recorder.transfer(Direction.TX, 1000, 0, 0);
    }

    @Arbiter
    public void total(J_Result result) {
      result.r1 = pipeline.snapshot().sum(Metrics.TX_BYTES);
    }
  }

  @JCStressTest
  @Outcome(
      id = {"0, 0, (0|1|10|11)", "0, 1, (1|11)", "0, 10, 11", "[01], 11, 11"},
      expect = ACCEPTABLE,
      desc = "Concurrent calls appear in any order, and stay")
  @Outcome(expect = FORBIDDEN, desc = "A snapshot went backwards or missed a finished call")
  @State
  public static class SnapshotsDuringWrites {
    private final OneSlot slot = new OneSlot();
    private volatile boolean returned;

    @Actor
    public void producer() {
      slot.send(1);
      slot.send(10);
      returned = true;
    }

    @Actor
    public void reader(JJJ_Result result) {
      result.r1 = returned ? 1 : 0;
      result.r2 = slot.sent();
      result.r3 = slot.sent();
    }
  }

  @JCStressTest
  @Outcome(
      id = {"0, 1, 1", "[01], 11, 11"},
      expect = ACCEPTABLE,
      desc = "The last snapshot has every finished call, and never changes")
  @Outcome(expect = FORBIDDEN, desc = "Closing lost a finished call, or the totals moved after it")
  @State
  public static class CloseRacingARecord {
    private final Pipeline pipeline = Pipelines.start(Pipelines.SMALL, System::nanoTime);
    private final Recorder recorder = pipeline.recorder();
    private volatile boolean returned;

    public CloseRacingARecord() {
      pipeline.sharedRecorder().transfer(Direction.TX, 1, 0, 0); // Leaves the lane to the actor.
    }

    @Actor
    public void producer() {
      // Waiting on the same lock keeps this actor from running far ahead of the slower one.
      pipeline.lanes().drain();
      recorder.transfer(Direction.TX, 10, 0, 0);
      returned = true;
    }

    @Actor
    public void closer(JJJ_Result result) {
      result.r1 = returned ? 1 : 0;
      pipeline.close();
      result.r2 = pipeline.snapshot().sum(Metrics.TX_BYTES);
    }

    @Arbiter
    public void later(JJJ_Result result) {
      result.r3 = pipeline.snapshot().sum(Metrics.TX_BYTES);
    }
  }
}
