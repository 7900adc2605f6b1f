package io.weir.findings;

import io.weir.spi.Cause;
import io.weir.spi.Direction;
import io.weir.spi.Figures;
import io.weir.spi.FineBuckets;
import io.weir.spi.Histogram;
import io.weir.spi.Labels;
import io.weir.spi.Link;
import io.weir.spi.ListedTransfer;
import io.weir.spi.Metrics;
import io.weir.spi.Operation;
import io.weir.spi.TransferChooser;
import io.weir.spi.TransferChooser.Candidate;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.function.DoubleSupplier;

/**
 * Plays the transfers of one link one by one, and counts them as the tap or a Java agent would. It
 * knows nothing of the rules. Times are in seconds, and a fault holds from its time on.
 */
final class SimulatedLink {
  static final double NEVER = Double.POSITIVE_INFINITY;

  private static final Histogram UNBOUNDED = Histogram.of(new double[0], new long[1], 0);

  private enum End {
    DONE,
    FAILED,
    REFUSED,
    GIVEN_UP
  }

  private record Transfer(
      double posted,
      double ended,
      End end,
      Cause cause,
      long bytes,
      double post,
      double gap,
      long polls) {}

  final SimulatedAgent agent;
  final SimulatedAgent peer;
  private final List<Transfer> transfers = new ArrayList<>();

  double rate;
  double bytesPerSecond;
  DoubleSupplier sizes;
  double begins;
  double ends = NEVER;

  double hangs = NEVER;
  double deadline = NEVER;
  double breaks = NEVER;
  boolean triesAgain = true;
  boolean reconnects;
  double slows = NEVER;
  double slowFactor;
  double postsSlowly = NEVER;
  double asksBadly = NEVER;
  double isThrottled = NEVER;
  double badShare;
  double losesNotifications = NEVER;
  boolean neverConnects;
  boolean postsAsItFreezes;

  SimulatedLink(SimulatedAgent agent, SimulatedAgent peer) {
    this.agent = agent;
    this.peer = peer;
  }

  boolean isLocal() {
    return agent.host == peer.host;
  }

  void play(Random random, double until) {
    double last = Math.min(Math.min(until, ends), agent.freezes);
    for (double now = begins + pause(random); now < last && !neverConnects; now += pause(random)) {
      if (now < breaks) {
        transfers.add(post(random, now));
      } else if (triesAgain && !reconnects) {
        transfers.add(
            failed(
                now,
                now,
                agent.isTapped ? End.REFUSED : End.FAILED,
                agent.isTapped ? Cause.NOT_FOUND : Cause.REMOTE_DISCONNECT));
      }
    }
    if (postsAsItFreezes && breaks > last) {
      transfers.add(new Transfer(last, NEVER, End.DONE, Cause.UNKNOWN, 1, 0, 0, 0));
    }
    if (breaks < last) {
      transfers.add(failed(breaks, breaks, End.FAILED, Cause.REMOTE_DISCONNECT));
    }
  }

  private double pause(Random random) {
    return random.nextExponential() / rate;
  }

  private Transfer post(Random random, double now) {
    if (now >= asksBadly && random.nextDouble() < badShare) {
      return failed(now, now, End.REFUSED, Cause.INVALID_PARAM);
    }
    if (now >= isThrottled && random.nextDouble() < badShare) {
      return failed(now, now + 0.001, End.FAILED, Cause.THROTTLED);
    }
    if (random.nextDouble() < 0.0003) {
      return failed(now, now + 0.001, End.FAILED, Cause.BACKEND);
    }
    long bytes = (long) sizes.getAsDouble();
    double post = now >= postsSlowly ? 0.05 + (double) bytes / 20e6 : 0.00002;
    double work =
        (0.0002 + (double) bytes / bytesPerSecond) * Math.exp(0.3 * random.nextGaussian());
    double interval = now >= agent.pollsLate ? agent.lateInterval : agent.pollInterval;
    if (now >= slows) {
      work = Math.max(work, Math.max(0.01, interval)) * slowFactor;
    }
    work += random.nextDouble() < 0.002 ? 0.5 * random.nextDouble() : 0;
    double first = interval * random.nextDouble();
    long polls = 1 + (long) Math.max(0, Math.ceil((work - first) / interval));
    double ended = now + post + (agent.isTapped ? first + (double) (polls - 1) * interval : work);
    // An agent that is drained ends its transfers before it exits, a second after its last post.
    ended = Math.min(ended, ends + 0.9);
    if (ended > hangs) {
      ended = NEVER;
    }
    if (ended > breaks) {
      return failed(now, breaks, End.FAILED, Cause.REMOTE_DISCONNECT);
    }
    if (ended == NEVER && deadline < NEVER) {
      return failed(now, now + deadline, agent.isTapped ? End.GIVEN_UP : End.FAILED, Cause.TIMEOUT);
    }
    if (ended < NEVER && random.nextDouble() < 0.02) {
      // A client hangs up.
      return failed(
          now,
          now + random.nextDouble() * (ended - now),
          agent.isTapped ? End.GIVEN_UP : End.FAILED,
          Cause.CANCELED);
    }
    return new Transfer(
        now, ended, End.DONE, Cause.UNKNOWN, bytes, post, polls > 1 ? interval : first, polls);
  }

  private static Transfer failed(double posted, double ended, End end, Cause cause) {
    return new Transfer(posted, ended, end, cause, 1, 0, 0, 1);
  }

  /** An agent that has frozen sees nothing end. */
  private boolean hasEnded(Transfer transfer, double now) {
    return transfer.ended <= Math.min(now, agent.freezes);
  }

  long completed(double from, double to) {
    return transfers.stream()
        .filter(it -> it.end == End.DONE && it.ended >= from && hasEnded(it, to))
        .count();
  }

  /** Returns the link at a time, and offers its transfers for its agent's list. */
  Link at(double now, long start, TransferChooser list, List<Candidate> failures) {
    Figures.Builder figures = Figures.builder(start);
    addEnded(figures, now, failures);
    addOpen(figures, now, list);
    if (agent.isTapped) {
      boolean broken = now >= breaks && breaks < agent.freezes;
      if (neverConnects || (broken && reconnects)) {
        long tries = 1 + (long) (Math.min(now, agent.freezes) - (neverConnects ? begins : breaks));
        figures.add(
            Metrics.PEER_OPERATION_FAILURES,
            Operation.CONNECT.labels().with(Cause.BACKEND.labels()),
            tries);
      }
      if (!neverConnects) {
        figures.add(Metrics.PEER_OPERATIONS, Operation.CONNECT.labels(), 1);
        figures.add(
            Metrics.PEER_CONNECTION, Labels.of(Labels.STATE, broken ? "broken" : "connected"), 1);
      }
    }
    return new Link(Link.labels("ucx", peer.name), figures.build());
  }

  private void addEnded(Figures.Builder figures, double now, List<Candidate> failures) {
    long[] cells = new long[260];
    long[] causes = new long[Cause.values().length];
    long done = 0;
    long bytes = 0;
    long polls = 0;
    double time = 0;
    double post = 0;
    double gap = 0;
    for (Transfer it : transfers) {
      if (!hasEnded(it, now)) {
        continue;
      }
      if (it.end == End.DONE) {
        done++;
        cells[FineBuckets.indexOf(Math.max(2, micros(it.ended - it.posted)))]++;
        bytes += it.bytes;
        polls += it.polls;
        time += it.ended - it.posted;
        post += it.post;
        gap += it.gap;
      } else if (it.end == End.GIVEN_UP) {
        figures
            .add(Metrics.PEER_GIVEN_UP, 1)
            .add(Metrics.PEER_GIVEN_UP_TIME, micros(it.ended - it.posted));
      } else {
        causes[it.cause.ordinal()]++;
        long age = 1000 * micros(now - it.ended);
        failures.add(new Candidate(0, age, () -> listed(it).failed(0, 1, it.cause).build()));
        if (agent.isTapped) {
          Operation operation = it.end == End.REFUSED ? Operation.REQUEST : Operation.POLL;
          figures.add(
              Metrics.PEER_OPERATION_FAILURES, operation.labels().with(it.cause.labels()), 1);
        }
      }
    }
    figures
        .addCompleted(
            Direction.RX,
            bytes,
            UNBOUNDED.withValues(new long[] {done}, FineBuckets.of(0, 0, cells), micros(time)))
        .addFailures(cause -> causes[cause.ordinal()]);
    if (agent.isTapped) {
      figures
          .add(Metrics.PEER_POLL_GAP, micros(gap))
          .add(Metrics.PEER_OPERATIONS, Operation.POLL.labels(), polls)
          .add(Metrics.PEER_OPERATION_TIME, Operation.POST.labels(), micros(post))
          .add(Metrics.PEER_NOTIFICATIONS_SENT, done);
    }
  }

  private void addOpen(Figures.Builder figures, double now, TransferChooser list) {
    double overtaken =
        transfers.stream()
            .filter(it -> it.end == End.DONE && hasEnded(it, now))
            .mapToDouble(it -> agent.isTapped ? it.ended : it.posted)
            .max()
            .orElse(-1);
    List<Transfer> open =
        transfers.stream().filter(it -> it.posted <= now && !hasEnded(it, now)).toList();
    double wait = open.isEmpty() ? 0 : now - open.get(0).posted;
    double stalled =
        open.stream()
            .filter(it -> it.posted > overtaken)
            .mapToDouble(it -> now - it.posted)
            .max()
            .orElse(0);
    double interval = now >= agent.pollsLate ? agent.lateInterval : agent.pollInterval;
    double unpolled =
        agent.isTapped ? Math.min(wait, Math.max(interval / 2, now - agent.freezes)) : 0;
    figures
        .add(Metrics.PEER_IN_FLIGHT, open.size())
        .add(Metrics.PEER_LONGEST_WAIT, micros(wait))
        .add(Metrics.PEER_UNANSWERED, micros(Math.max(0, stalled - unpolled)));
    if (agent.isTapped) {
      open.stream()
          .filter(it -> now < it.posted + it.post && now < agent.freezes)
          .findFirst()
          .ifPresent(
              it ->
                  figures.add(
                      Metrics.PEER_IN_CALL, Operation.POST.labels(), micros(now - it.posted)));
      figures
          .add(Metrics.PEER_UNPOLLED, micros(unpolled))
          .add(Metrics.PEER_STALLED, micros(stalled));
    }
    list.offerOpen(
        open.stream()
            .map(
                it -> {
                  long age = micros(now - it.posted);
                  return new Candidate(
                      1000 * age, 1000 * age, () -> listed(it).open(age, age).build());
                }));
  }

  private ListedTransfer.Builder listed(Transfer transfer) {
    return ListedTransfer.builder(agent.labels(), "ucx", peer.name, Direction.RX)
        .bytes(transfer.bytes);
  }

  static long micros(double seconds) {
    return Math.round(seconds * 1e6);
  }
}
