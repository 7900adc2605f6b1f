package io.weir.core;

import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;
import static org.openjdk.jcstress.annotations.Expect.FORBIDDEN;

import io.weir.spi.Metrics;
import io.weir.spi.Snapshot;
import org.jspecify.annotations.NullMarked;
import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.Arbiter;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.JJJJ_Result;

/** Acquire, release and expiry. Each result is: resolves, frees, live entries, named series. */
@NullMarked
public final class PeerStress {
  private static final Configuration SETTINGS =
      Pipelines.SMALL.with("peer.ttl", "1us").with("peer.grace", "0");

  private PeerStress() {}

  static class Subject {
    private volatile long now;
    private final Pipeline pipeline = Pipelines.start(SETTINGS, () -> now);

    Peer open() {
      return pipeline.peer("tcp", "a", true);
    }

    void passTtl() {
      now = 1000;
    }

    void count(JJJJ_Result result) {
      Snapshot snapshot = pipeline.snapshot();
      result.r1 = snapshot.sum(Metrics.PEER_CACHE_MISSES);
      result.r2 = snapshot.sum(Metrics.PEER_CACHE_FREES);
      result.r3 = snapshot.sum(Metrics.PEER_CACHE_ENTRIES);
      result.r4 = snapshot.sum(Metrics.PEERS);
    }
  }

  @JCStressTest
  @Outcome(id = "1, 0, 1, 1", expect = ACCEPTABLE, desc = "One resolve, and one series still held")
  @Outcome(expect = FORBIDDEN, desc = "Resolved twice, or let go under a holder")
  @State
  public static class AcquireRacingAcquire {
    private final Subject subject = new Subject();

    @Actor
    public void keeps() {
      subject.open();
    }

    @Actor
    public void closes() {
      subject.open().close();
    }

    @Arbiter
    public void count(JJJJ_Result result) {
      subject.count(result);
    }
  }

  @JCStressTest
  @Outcome(id = "2, 1, 1, 0", expect = ACCEPTABLE, desc = "The old entry was freed once")
  @Outcome(expect = FORBIDDEN, desc = "The old entry leaked or was freed twice")
  @State
  public static class ReleaseRacingExpiry {
    private final Subject subject = new Subject();
    private final Peer held = subject.open();

    @Actor
    public void holder() {
      held.close();
      subject.open().close();
    }

    @Actor
    public void expirer() {
      subject.passTtl();
      subject.open().close();
    }

    @Arbiter
    public void count(JJJJ_Result result) {
      subject.count(result);
    }
  }

  @JCStressTest
  @Outcome(id = "2, 1, 1, 0", expect = ACCEPTABLE, desc = "Every handle was released once")
  @Outcome(expect = FORBIDDEN, desc = "A handle was released twice, or revived a freed entry")
  @State
  public static class RetainRacingClose {
    private final Subject subject = new Subject();
    private final Peer held = subject.open();

    public RetainRacingClose() {
      subject.passTtl();
      subject.open().close();
    }

    @Actor
    public void closer() {
      held.close();
    }

    @Actor
    public void retainer() {
      held.retain().close();
      held.close();
    }

    @Arbiter
    public void count(JJJJ_Result result) {
      subject.count(result);
    }
  }
}
