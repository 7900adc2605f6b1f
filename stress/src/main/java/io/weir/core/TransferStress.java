package io.weir.core;

import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;
import static org.openjdk.jcstress.annotations.Expect.FORBIDDEN;

import io.weir.spi.Direction;
import io.weir.spi.ListedTransfer;
import io.weir.spi.Metrics;
import io.weir.spi.Snapshot;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.NullMarked;
import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.Arbiter;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.JJJJ_Result;
import org.openjdk.jcstress.infra.results.JJJ_Result;
import org.openjdk.jcstress.infra.results.JJ_Result;

/** The end of a transfer, against another end, a snapshot, its expiry and its peer's retirement. */
@NullMarked
public final class TransferStress {
  private static final Configuration SETTINGS = Pipelines.SMALL.with("peer.grace", "1us");

  private TransferStress() {}

  static class Subject {
    private volatile long now;
    final Pipeline pipeline = Pipelines.start(SETTINGS, () -> now);
    final Peer peer = pipeline.peer("tcp", "a", /* isAddress= */ false);

    Transfer begin() {
      return pipeline.begin(peer, Direction.TX);
    }

    void passHours(int hours) {
      now = TimeUnit.HOURS.toNanos(hours);
    }
  }

  private static long listed(Snapshot snapshot, ListedTransfer.State state) {
    return snapshot.transfers().stream().filter(each -> each.state() == state).count();
  }

  @JCStressTest
  @Outcome(
      id = {"1, 0, 0, 1", "0, 1, 0, 1"},
      expect = ACCEPTABLE,
      desc = "Done or failed, no longer in flight, and listed once")
  @Outcome(expect = FORBIDDEN, desc = "Both endings counted, or neither")
  @State
  public static class TwoEndings {
    private final Subject subject = new Subject();
    private final Transfer transfer = subject.begin();

    @Actor
    public void completes() {
      transfer.done();
    }

    @Actor
    public void timesOut() {
      transfer.timedOut();
    }

    @Arbiter
    public void count(JJJJ_Result result) {
      Snapshot snapshot = subject.pipeline.snapshot();
      result.r1 = snapshot.sum(Metrics.PEER_REQUESTS);
      result.r2 = snapshot.sum(Metrics.PEER_ERRORS);
      result.r3 = snapshot.sum(Metrics.PEER_IN_FLIGHT);
      result.r4 = snapshot.transfers().size();
    }
  }

  @JCStressTest
  @Outcome(
      id = {"1, [01], [01], 0", "[01], 1, 0, [01]"},
      expect = ACCEPTABLE,
      desc = "In flight or counted, and listed as done only once it is counted")
  @Outcome(expect = FORBIDDEN, desc = "It was nowhere, listed twice, or listed before it counted")
  @State
  public static class EndingRacingASnapshot {
    private final Subject subject = new Subject();
    private final Transfer transfer = subject.begin();

    @Actor
    public void completes() {
      // Waiting on the same lock keeps this actor from running far ahead of the slower one.
      subject.pipeline.lanes().drain();
      transfer.done();
    }

    @Actor
    public void reader(JJJJ_Result result) {
      Snapshot snapshot = subject.pipeline.snapshot();
      result.r1 = snapshot.sum(Metrics.PEER_IN_FLIGHT);
      result.r2 = snapshot.sum(Metrics.PEER_REQUESTS);
      result.r3 = listed(snapshot, ListedTransfer.State.OPEN);
      result.r4 = listed(snapshot, ListedTransfer.State.DONE);
    }
  }

  @JCStressTest
  @Outcome(id = "1, 1, [01]", expect = ACCEPTABLE, desc = "Counted once, and the next one is open")
  @Outcome(expect = FORBIDDEN, desc = "Its slot was freed twice, taking the next one with it")
  @State
  public static class EndingRacingExpiry {
    private final Subject subject = new Subject();
    private final Transfer transfer = subject.begin();

    public EndingRacingExpiry() {
      subject.passHours(2);
    }

    @Actor
    public void completes() {
      transfer.done();
      subject.begin();
    }

    @Actor
    public void expires() {
      subject.pipeline.watch();
    }

    @Arbiter
    public void count(JJJ_Result result) {
      Snapshot snapshot = subject.pipeline.snapshot();
      result.r1 = snapshot.sum(Metrics.PEER_REQUESTS);
      result.r2 = snapshot.sum(Metrics.PEER_IN_FLIGHT);
      result.r3 = snapshot.sum(Metrics.PEER_ABANDONED);
    }
  }

  @JCStressTest
  @Outcome(id = "1, 1167", expect = ACCEPTABLE, desc = "Counted once, and no longer in flight")
  @Outcome(expect = FORBIDDEN, desc = "It kept its new slot, or left the unwatched twice")
  @State
  public static class EndingRacingAMoveIntoASlot {
    private final Subject subject = new Subject();
    private final Transfer unwatched;

    public EndingRacingAMoveIntoASlot() {
      Transfer first = subject.begin();
      for (int slot = 1; slot < 1168; slot++) {
        subject.begin();
      }
      unwatched = subject.begin();
      first.discard();
    }

    @Actor
    public void moves() {
      unwatched.moved(1);
    }

    @Actor
    public void completes() {
      unwatched.done();
    }

    @Arbiter
    public void count(JJ_Result result) {
      Snapshot snapshot = subject.pipeline.snapshot();
      result.r1 = snapshot.sum(Metrics.PEER_REQUESTS);
      result.r2 = snapshot.sum(Metrics.PEER_IN_FLIGHT);
    }
  }

  @JCStressTest
  @Outcome(id = "1, [01]", expect = ACCEPTABLE, desc = "Listed, under its peer or under none")
  @Outcome(expect = FORBIDDEN, desc = "It retired with its peer, and nobody watches it")
  @State
  public static class BeginRacingRetirement {
    private final Subject subject = new Subject();

    public BeginRacingRetirement() {
      subject.peer.close();
      subject.passHours(1);
    }

    @Actor
    public void begins() {
      subject.pipeline.lanes().drain(); // As above.
      subject.begin();
    }

    @Actor
    public void retires() {
      subject.pipeline.snapshot();
    }

    @Arbiter
    public void count(JJ_Result result) {
      Snapshot snapshot = subject.pipeline.snapshot();
      result.r1 = listed(snapshot, ListedTransfer.State.OPEN);
      result.r2 = snapshot.sum(Metrics.PEERS);
    }
  }

  @JCStressTest
  @Outcome(
      id = "1, 1",
      expect = ACCEPTABLE,
      desc = "Both are under the old series or its successor")
  @Outcome(expect = FORBIDDEN, desc = "A series that was in use retired, or seemed to")
  @State
  public static class ReconnectRacingRetirement {
    private final Subject subject = new Subject();

    public ReconnectRacingRetirement() {
      subject.peer.close();
      subject.passHours(1);
    }

    @Actor
    public void reconnects() {
      subject.pipeline.lanes().drain(); // As above.
      try (Peer peer = subject.pipeline.peer("tcp", "a", /* isAddress= */ false)) {
        subject.pipeline.begin(peer, Direction.TX).done();
      }
      try (Peer peer = subject.pipeline.peer("tcp", "a", /* isAddress= */ false)) {
        subject.pipeline.begin(peer, Direction.TX);
      }
    }

    @Actor
    public void retires() {
      subject.pipeline.snapshot();
    }

    @Arbiter
    public void count(JJ_Result result) {
      Snapshot snapshot = subject.pipeline.snapshot();
      result.r1 = snapshot.sum(Metrics.PEER_REQUESTS);
      result.r2 = snapshot.sum(Metrics.PEER_IN_FLIGHT);
    }
  }
}
