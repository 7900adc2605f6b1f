package io.weir.findings;

import static io.weir.findings.Words.count;
import static io.weir.findings.Words.inBrackets;
import static io.weir.findings.Words.time;

import io.weir.findings.Failures.Origin;
import io.weir.spi.Agent.State;
import io.weir.spi.Cause;
import io.weir.spi.Descriptor;
import io.weir.spi.Figures;
import io.weir.spi.Finding;
import io.weir.spi.Finding.Kind;
import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import io.weir.spi.Operation;
import io.weir.spi.Text;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * The findings that can have only the agent for their culprit, since no peer has a part in them.
 *
 * @param ailing the links that stall, fail or are refused, which makes a finding of its own
 */
record AgentRules(
    Fleet fleet, Thresholds thresholds, Set<ObservedLink> ailing, ObservedAgent agent) {
  /** An engine may keep this many ended handles for a while, as until a collection of garbage. */
  private static final int MANY_HANDLES = 1000;

  private static final List<Operation> REGISTERING =
      List.of(Operation.REGISTER, Operation.DEREGISTER);

  /** Returns the gravest finding. */
  Optional<Finding> finding() {
    return switch (agent.state()) {
      case ENDED -> died();
      case STOPPED -> finding(Kind.STOPPED, party().fate(fleet), party().remedy());
      case RUNNING ->
          stuck()
              .or(this::keepsWaiting)
              .or(this::failsItself)
              .or(this::failsItsClients)
              .or(this::refused)
              .or(this::failing)
              .or(this::registersSlowly)
              .or(this::leaks);
    };
  }

  private Optional<Finding> died() {
    if (!party().hasDied(fleet)) {
      return Optional.empty();
    }
    long failed =
        fleet.links().stream()
            .filter(it -> fleet.farEnd(it).equals(party()))
            .mapToLong(ObservedLink::failedLately)
            .sum();
    String failures =
        failed == 0
            ? ""
            : " In the last minutes at least %s with it failed."
                .formatted(count(failed, "transfer"));
    return finding(Kind.DIED, party().fate(fleet) + failures, party().remedy());
  }

  private Optional<Finding> stuck() {
    long wait = agent.now.sum(Metrics.PEERLESS_WAIT);
    if (!isOwnStall(wait, agent.ever)) {
      return Optional.empty();
    }
    return finding(
        Kind.STUCK,
        "has a transfer that has waited for %s%s. It does not record with which peer."
            .formatted(time(wait), idOfWait(wait)),
        "Take a dump of its threads, to see what the transfer waits for.");
  }

  /** The comparison is negated so that it holds for traffic that has no mean yet. */
  private boolean isOwnStall(long wait, Traffic usual) {
    return wait > thresholds.stuckMicros()
        && !(wait < Waits.STUCK_FACTOR * usual.meanMicros())
        && !relaysWait(wait);
  }

  private String idOfWait(long micros) {
    return Words.id(
        agent,
        agent.latest().transfers().stream().filter(it -> it.waitMicros() == micros).findFirst());
  }

  private Optional<Finding> keepsWaiting() {
    for (ObservedLink link : agent.links()) {
      long wait = link.now.sum(Metrics.PEER_OWN_WAIT);
      if (wait > 0 && isOwnStall(wait, Traffic.of(link.latest()))) {
        return finding(
            Kind.STUCK,
            "has kept a %s %s waiting for %s%s. The wait is in its own process."
                .formatted(
                    link.isClient ? "call from" : "transfer with",
                    Text.printable(link.peer),
                    time(wait),
                    idOfWait(wait)),
            link.isClient
                ? "Take a dump of its threads, to see what the handler waits for."
                : "Take a dump of its threads, and look at its pools and its source of data.");
      }
    }
    return Optional.empty();
  }

  /** One client's few calls say little of a server, so all its clients are judged together. */
  private Optional<Finding> failsItsClients() {
    List<ObservedLink> clients = clients().toList();
    Failures served = Failures.of(clients, Origin.OWN);
    long done = clients.stream().mapToLong(it -> it.traffic().done()).sum();
    if (Failures.isPattern(served.count(), done, 1) && !relaysFailures()) {
      String calls = "%s of %s".formatted(served.count(), count(served.count() + done, "call"));
      if (served.cause().equals(Cause.THROTTLED.label())) {
        return finding(
            Kind.THROTTLED,
            "refuses calls for load. It refused %s.".formatted(calls),
            "Give it more capacity, raise its limit, or have its clients send less.");
      }
      return finding(
          Kind.FAILING,
          "fails the calls that it serves. It failed %s%s."
              .formatted(calls, inBrackets(served.cause())),
          served.cause().equals(Cause.TIMEOUT.label())
              ? "Its handlers answer too late. Take a dump of its threads, and then look at the deadline."
              : "Read its log for its handlers' errors.");
    }
    return Optional.empty();
  }

  private Optional<Finding> failsItself() {
    for (ObservedLink link : servers().toList()) {
      long failed = link.failed(Origin.OWN);
      // A peer that hangs fills any pool.
      if (Failures.isPattern(failed, link.traffic().done(), link.now.sum(Metrics.PEER_REQUESTS))
          && !ailing.contains(link)) {
        String cause = link.cause(Origin.OWN);
        return finding(
            Kind.CALLER_ERRORS,
            "failed %s with %s by itself%s. That peer has no part in it."
                .formatted(count(failed, "transfer"), Text.printable(link.peer), inBrackets(cause)),
            cause.equals(Cause.EXHAUSTED.label())
                ? "It has run out of connections or memory. See that it closes what it opens, and then raise its limit or have it ask for less at once."
                : "Read its log for the error, and check its source of data.");
      }
    }
    return Optional.empty();
  }

  private Stream<ObservedLink> clients() {
    return agent.links().stream().filter(it -> it.isClient);
  }

  private Stream<ObservedLink> servers() {
    return agent.links().stream().filter(link -> !link.isClient);
  }

  /** A server whose handlers wait on a third party is that party's victim. */
  private boolean relaysWait(long micros) {
    return clients().findAny().isPresent() && servers().anyMatch(it -> it.waitMicros > micros / 2);
  }

  /** A deadline may pass long before the transfer that the handler waits for is stuck. */
  private boolean relaysFailures() {
    return clients().findAny().isPresent()
        && servers()
            .anyMatch(it -> ailing.contains(it) || !thresholds.isBrief((double) it.stalledMicros));
  }

  private Optional<Finding> refused() {
    for (Operation operation : Operation.values()) {
      Labels which = operation.labels();
      Failures failed =
          Failures.of(
              agent
                  .gained
                  .points(Metrics.OPERATION_FAILURES)
                  .filter(it -> it.labels().containsAll(which)));
      long successes =
          REGISTERING.contains(operation)
              ? agent.gained.sum(Metrics.OPERATIONS, which)
              : agent.traffic().done();
      // An engine may try one kind of memory and settle for another.
      long ever = agent.now.sum(Metrics.OPERATIONS, which) + agent.ever.done();
      if (Failures.isPattern(failed.count(), successes, ever)) {
        return finding(
            Kind.CALLER_ERRORS,
            "had %s to %s refused%s. No peer has a part in that."
                .formatted(
                    count(failed.count(), "call"), which.value(0), inBrackets(failed.cause())),
            REGISTERING.contains(operation)
                ? "Check that its backend supports that kind of memory, and its limit of locked memory."
                : "Read its log for the arguments that were refused.");
      }
    }
    return Optional.empty();
  }

  private Optional<Finding> failing() {
    Traffic traffic = agent.traffic();
    long withPeers = agent.links().stream().mapToLong(link -> link.traffic().failed()).sum();
    long peerless = traffic.failed() - withPeers;
    // An agent and its links are read a moment apart, so a small share of all is no evidence.
    long others = traffic.done() + withPeers;
    if (!Failures.isPattern(peerless, others, traffic.done() + agent.links().size())
        || relaysFailures()) {
      return Optional.empty();
    }
    return finding(
        Kind.FAILING,
        "saw %s of %s fail%s. It does not record with which peer."
            .formatted(peerless, count(traffic.ended(), "operation"), inBrackets(traffic.cause())),
        agent.seesPeers() ? "Read its log." : "Read its log. To learn the peer, use weir run.");
  }

  private Optional<Finding> registersSlowly() {
    long inCall = registering(agent.now, Metrics.IN_CALL);
    // A call may have begun before the watch did.
    double micros =
        Math.min(
            agent.watchedMicros(),
            (double) (registering(agent.gained, Metrics.OPERATION_TIME) + inCall));
    // Registering a whole cache takes long once, before the first transfer.
    boolean hasWorked = agent.ever.done() > 0;
    boolean often = registering(agent.gained, Metrics.OPERATIONS) > 1;
    String evidence;
    if (inCall > (hasWorked ? thresholds.stuckMicros() : Thresholds.LAST_MINUTES_MICROS)) {
      evidence = "has been registering memory for %s, in one call.".formatted(time(inCall));
    } else if (hasWorked && often && micros > agent.watchedMicros() / 2) {
      evidence =
          "spent %s of %s registering memory.".formatted(time(micros), time(agent.watchedMicros()));
    } else {
      return Optional.empty();
    }
    return finding(
        Kind.SLOW_CALLER, evidence, "Have it register a few large regions once, and keep them.");
  }

  private static long registering(Figures figures, Descriptor metric) {
    return REGISTERING.stream().mapToLong(it -> figures.sum(metric, it.labels())).sum();
  }

  private Optional<Finding> leaks() {
    long ended =
        agent.now.sum(Metrics.HANDLES) - agent.links().stream().mapToLong(it -> it.open).sum();
    long rise = agent.rise(Metrics.HANDLES);
    long done = agent.traffic().done();
    // A pool is made at once or stays as it is, where a leak grows with the transfers.
    boolean grows =
        rise > 0 && rise <= 2 * done && (rise >= done / 2 || ended >= 10 * MANY_HANDLES);
    if (ended < MANY_HANDLES || !grows) {
      return Optional.empty();
    }
    return finding(
        Kind.LEAK,
        "holds %s handles of transfers that have ended, and %s more than %s ago."
            .formatted(ended, rise, time(agent.watchedMicros())),
        "Have it release each handle once its transfer has ended, or it will run out of memory.");
  }

  /**
   * Returns what is missing from its figures, which has causes of its own whatever else is wrong.
   */
  Stream<Finding> gaps() {
    return Stream.of(blind(), loss()).flatMap(Optional::stream);
  }

  private Optional<Finding> blind() {
    List<String> parts =
        agent.now.points(Metrics.TAP_PART_OFF).map(it -> Words.label(it, Labels.PART)).toList();
    if (parts.isEmpty() || agent.state() == State.ENDED) {
      return Optional.empty();
    }
    return finding(
        Kind.BLIND,
        "runs an engine that the tap does not wholly know, so Weir cannot see its %s."
            .formatted(Text.printable(String.join(" and ", parts)).replace('_', ' ')),
        "Use the tap of a newer Weir, or an engine that this one knows.");
  }

  private Optional<Finding> loss() {
    Traffic traffic = agent.traffic();
    if (!traffic.hasLoss()) {
      return Optional.empty();
    }
    String lost =
        traffic.ringWasFull()
            ? "filled its ring and lost events"
            : "lost " + count((long) traffic.eventsLost(), "event");
    return finding(
        Kind.LOSS,
        lost + ", so its figures are too low.",
        agent.seesPeers()
            ? "Read the log of the process that serves " + Text.printable(agent.endpoint()) + "."
            : "Raise NIXL_TELEMETRY_BUFFER_SIZE, or use weir run, which needs no ring.");
  }

  private Party party() {
    return Party.of(agent);
  }

  private Optional<Finding> finding(Kind kind, String predicate, String advice) {
    return Optional.of(
        new Finding(kind, party().name(), party().describe() + " " + predicate, advice));
  }
}
