package io.weir.core;

import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;
import static org.openjdk.jcstress.annotations.Expect.FORBIDDEN;

import io.weir.core.internal.declared.CounterSum;
import io.weir.core.internal.declared.DeclaredMetrics;
import io.weir.core.internal.totals.Aggregation;
import io.weir.core.internal.totals.PeerTotals;
import io.weir.core.internal.totals.Records;
import io.weir.core.internal.totals.StripedHistogram;
import io.weir.spi.Descriptor;
import io.weir.spi.Descriptor.Kind;
import io.weir.spi.Direction;
import io.weir.spi.Figures;
import io.weir.spi.Histogram;
import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import io.weir.spi.Unit;
import org.jspecify.annotations.NullMarked;
import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.Arbiter;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.JJ_Result;
import org.openjdk.jcstress.infra.results.J_Result;

/** Rows that are installed, claimed and grown while they are written and read. */
@NullMarked
public final class CellStress {
  private static final Descriptor TIMES =
      Descriptor.of(Kind.HISTOGRAM, "times", Unit.MICROSECONDS, "Times.");
  private static final Descriptor BYTES =
      Descriptor.of(Kind.COUNTER, "bytes_total", Unit.BYTES, "Bytes.");

  private CellStress() {}

  static class Declared {
    private final DeclaredMetrics metrics = newMetrics();
    final StripedHistogram series = metrics.histogram(TIMES, new String[0]);

    Histogram read() {
      return figuresOf(metrics).histogram(TIMES).orElseThrow();
    }
  }

  private static DeclaredMetrics newMetrics() {
    return new DeclaredMetrics(Pipeline.aggregation(Pipelines.SMALL), 1);
  }

  private static Figures figuresOf(DeclaredMetrics metrics) {
    Figures.Builder figures = Figures.builder(0);
    metrics.appendTo(figures);
    return figures.build();
  }

  @JCStressTest
  @Outcome(id = "1111", expect = ACCEPTABLE, desc = "All counted")
  @Outcome(expect = FORBIDDEN, desc = "An add was lost or repeated when two threads collided")
  @State
  public static class TwoWritersOfACounter {
    private final DeclaredMetrics metrics = newMetrics();
    private final CounterSum series = metrics.counter(BYTES, new String[0]);

    @Actor
    public void one() {
      series.add(1);
      series.add(100);
    }

    @Actor
    public void other() {
      series.add(10);
      series.add(1000);
    }

    @Arbiter
    public void total(J_Result result) {
      result.r1 = figuresOf(metrics).sum(BYTES);
    }
  }

  @JCStressTest
  @Outcome(id = "4, 101011", expect = ACCEPTABLE, desc = "All counted")
  @Outcome(expect = FORBIDDEN, desc = "Two threads wrote one stripe, or a new stripe was lost")
  @State
  public static class TwoWritersOfADistribution {
    private final Declared declared = new Declared();

    @Actor
    public void one() {
      declared.series.add(1);
      declared.series.add(1000);
    }

    @Actor
    public void other() {
      declared.series.add(10);
      declared.series.add(100_000);
    }

    @Arbiter
    public void total(JJ_Result result) {
      Histogram values = declared.read();
      result.r1 = values.count();
      result.r2 = values.sum();
    }
  }

  @JCStressTest
  @Outcome(
      id = {"1, [12]", "2, 2"},
      expect = ACCEPTABLE,
      desc = "The count only rises")
  @Outcome(expect = FORBIDDEN, desc = "The longer row was seen before its cells were copied")
  @State
  public static class ReadRacingGrowth {
    private final Declared declared = new Declared();

    public ReadRacingGrowth() {
      declared.series.add(1);
    }

    @Actor
    public void writer() {
      declared.series.add(1_000_000);
    }

    @Actor
    public void reader(JJ_Result result) {
      result.r1 = declared.read().count();
      result.r2 = declared.read().count();
    }
  }

  @JCStressTest
  @Outcome(id = "1111, 4", expect = ACCEPTABLE, desc = "All counted")
  @Outcome(expect = FORBIDDEN, desc = "One writer's row replaced another's")
  @State
  public static class TwoWritersMeetAPeer {
    private final Aggregation aggregation = Pipeline.aggregation(Pipelines.SMALL);
    private final PeerTotals peer = aggregation.peer(Labels.EMPTY);
    private final int first = aggregation.newWriter();
    private final int second = aggregation.newWriter();

    private void send(int writer, long bytes) {
      peer.add(writer, Records.transfer(Direction.TX), bytes, 0, 1000);
    }

    @Actor
    public void one() {
      send(first, 1);
      send(Aggregation.SHARED_WRITER, 10);
    }

    @Actor
    public void other() {
      send(second, 100);
      send(Aggregation.SHARED_WRITER, 1000);
    }

    @Arbiter
    public void total(JJ_Result result) {
      Figures figures = peer.figures(0).build();
      result.r1 = figures.sum(Metrics.PEER_BYTES);
      result.r2 = figures.sum(Metrics.PEER_REQUESTS);
    }
  }
}
