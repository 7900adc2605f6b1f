package io.weir.findings;

import static io.weir.findings.Failures.MIN_PATTERN;

import io.weir.findings.Failures.Origin;
import io.weir.spi.Agent.State;
import io.weir.spi.Cause;
import io.weir.spi.Figures;
import io.weir.spi.Labels;
import io.weir.spi.ListedTransfer;
import io.weir.spi.Metrics;
import io.weir.spi.Operation;
import java.util.List;
import java.util.Optional;

/** The symptoms of a link on which calls fail, or succeed to no effect. */
record Errors(Fleet fleet, Thresholds thresholds) {
  private static final int MANY = 5;
  private static final int SELDOM = 20;

  Optional<Symptom> symptom(ObservedLink link) {
    // The break explains all else that fails, is dropped or is lost on a broken link.
    return handshake(link)
        .or(
            () ->
                isBroken(link, link.now) ? broken(link) : failures(link).or(() -> delivery(link)));
  }

  /** Returns whether a link is well, and so speaks for both its ends. */
  boolean isWell(ObservedLink link) {
    // One that is on its way to being stuck does not.
    return link.hasJustCompleted
        && thresholds.isBrief((double) link.waitMicros)
        && link.failed(Origin.FAR) == 0
        && link.givenUp <= link.traffic().done()
        && !Waits.waitedInVain(link);
  }

  private Optional<Symptom> handshake(ObservedLink link) {
    boolean failsNow = link.failed(Origin.HANDSHAKE) > 0 && link.calls(Operation.CONNECT) == 0;
    // An engine may try once, and from then on fail its requests without a call.
    boolean neverSucceeded =
        link.now.sum(Metrics.PEER_OPERATION_FAILURES, Operation.CONNECT.labels()) > 0
            && ObservedLink.connection(link.now).isEmpty()
            && fleet.farEnd(link).state() != State.ENDED;
    if ((!failsNow && !neverSucceeded) || link.hasJustCompleted) {
      return Optional.empty();
    }
    boolean stale = link.cause(Origin.HANDSHAKE).equals(Cause.NOT_ALLOWED.label());
    return Optional.of(stale ? Symptom.STALE_HANDSHAKE : Symptom.NO_HANDSHAKE);
  }

  /** After a disconnect NIXL refuses each later request or post on the spot, without trying. */
  private Optional<Symptom> broken(ObservedLink link) {
    Party peer = fleet.farEnd(link);
    boolean asks = link.now.sum(Metrics.PEER_ERRORS) > link.previous.sum(Metrics.PEER_ERRORS);
    if (asks && isBroken(link, link.previous) && isPeerWell(link)) {
      return Optional.of(Symptom.LEFT_BROKEN);
    }
    if (peer.state() == State.ENDED && !peer.hasDied(fleet)) {
      // A heartbeat to a peer that was told to stop is no failure of anyone's.
      boolean transfers =
          Failures.points(link)
              .anyMatch(
                  it -> it.value() > 0 && !it.labels().containsAll(Operation.NOTIFY.labels()));
      return transfers ? Optional.of(Symptom.FAILS) : Optional.empty();
    }
    // The agent may have stopped trying. A peer in view that has died is reported as that.
    boolean failedLately = !peer.isInView() && link.failedLately() > 0;
    boolean fails = link.traffic().failed() > 0 || failedLately;
    return fails ? Optional.of(Symptom.FAILS) : Optional.empty();
  }

  /**
   * A tap file of version 1 has no word for it, but shows a disconnect after which nothing went.
   */
  private static boolean isBroken(ObservedLink link, Figures figures) {
    String connection = ObservedLink.connection(figures);
    return connection.isEmpty()
        ? link.agent().isTapped()
            && link.traffic().done() == 0
            && figures.sum(Metrics.PEER_FAILURES, Cause.REMOTE_DISCONNECT.labels()) > 0
        : connection.equals("broken");
  }

  private boolean isPeerWell(ObservedLink link) {
    Party peer = fleet.farEnd(link);
    return peer.state() == State.RUNNING
        && (servesOthers(link)
            || (peer.isInView() && fleet.ofSamePeer(link).noneMatch(it -> isBroken(it, it.now))));
  }

  boolean servesOthers(ObservedLink link) {
    return fleet
        .ofSamePeer(link)
        .anyMatch(other -> isWell(other) && fleet.canSpeakFor(other, link));
  }

  private Optional<Symptom> failures(ObservedLink link) {
    long done = link.traffic().done();
    long timedOut = Waits.waitedInVain(link) ? link.givenUp : 0;
    long far = link.failed(Origin.FAR);
    if ((isPattern(link, Origin.FAR) || Failures.isPattern(far + timedOut, done, 1))
        && !mayBeStrays(link, far + timedOut)) {
      return Optional.of(Symptom.FAILS);
    }
    if (isPattern(link, Origin.LOAD)) {
      return Optional.of(Symptom.THROTTLED);
    }
    // NIXL's own example asks again and again until the metadata that it awaits has been loaded.
    // Metadata that is loaded again and again, and never helps, is not what is missing.
    long loads = link.calls(Operation.CONNECT);
    boolean awaitsMetadata =
        link.now.has(Metrics.PEER_OPERATION_FAILURES)
            ? loads > 0 && (loads < MIN_PATTERN || done + link.open > 0)
            : done > 0;
    long unknown = awaitsMetadata ? 0 : link.failed(Origin.UNKNOWN_PEER);
    if (isPattern(link, Origin.CALLER) || Failures.isPattern(unknown, done, 1)) {
      return Optional.of(Symptom.REFUSED);
    }
    // A client that hangs up or an absent key is normal, but not for nearly every transfer.
    long undone = link.failed(Origin.UNWANTED) + link.givenUp - timedOut;
    return undone >= MANY && undone > 4 * done
        ? Optional.of(link.isClient ? Symptom.TURNED_AWAY : Symptom.UNDONE)
        : Optional.empty();
  }

  /**
   * Returns how many of a link's transfers the peer may have failed. That is all of them on a
   * broken link, where the engine refuses them for that reason.
   */
  static long failedByPeer(ObservedLink link) {
    long failed = link.traffic().failed() - link.failed(Origin.OWN);
    long far = isBroken(link, link.now) ? failed : Math.min(failed, link.failed(Origin.FAR));
    return far + (Waits.waitedInVain(link) ? link.givenUp : 0);
  }

  /** Among thousands of links, three or four stray failures now and then fall close together. */
  private static boolean mayBeStrays(ObservedLink link, long failures) {
    Labels cause = Labels.of(Labels.CAUSE, link.cause(Origin.FAR));
    long ever = link.now.sum(Metrics.PEER_FAILURES, cause);
    return failures < MANY
        && link.traffic().done() > SELDOM * failures
        && !Failures.isPattern(Math.max(failures, ever), link.now.sum(Metrics.PEER_REQUESTS), 1);
  }

  /** On a link that is seldom used, the list of transfers looks further back than the readings. */
  private static boolean isPattern(ObservedLink link, Origin origin) {
    long failures = link.failed(origin);
    if (failures == 0) {
      return false;
    }
    String cause = link.cause(origin);
    long lately =
        link.listed(ListedTransfer.State.FAILED)
            .filter(it -> it.cause().map(Cause::label).orElse("").equals(cause))
            .count();
    boolean often =
        lately >= MIN_PATTERN
            && link.traffic().done() < SELDOM
            && !cause.equals(Cause.CANCELED.label());
    return Failures.isPattern(
        failures, link.traffic().done(), often ? 0 : link.now.sum(Metrics.PEER_REQUESTS));
  }

  private Optional<Symptom> delivery(ObservedLink link) {
    long sent = link.gained.sum(Metrics.PEER_NOTIFICATIONS_SENT);
    long sentEarlier = link.previous.sum(Metrics.PEER_NOTIFICATIONS_SENT);
    Party peer = fleet.farEnd(link);
    ObservedAgent receiver = peer.agent();
    if (sentEarlier == 0 || receiver == null || !peer.isInView() || !wouldSeeThem(receiver)) {
      return Optional.empty();
    }
    List<ObservedLink> back =
        receiver.links().stream().filter(it -> it.peer.equals(link.agent().name())).toList();
    long got =
        back.stream().mapToLong(it -> it.gained.sum(Metrics.PEER_NOTIFICATIONS_RECEIVED)).sum();
    long gotEver =
        back.stream().mapToLong(it -> it.now.sum(Metrics.PEER_NOTIFICATIONS_RECEIVED)).sum();
    // Those sent before the last interval have had their time. A young link cannot have retired at
    // the receiver, so there a single one counts.
    double age = link.agent().ageMicros(link.now);
    boolean young =
        age < 2 * Thresholds.LAST_MINUTES_MICROS && age < receiver.ageMicros(receiver.now);
    // A receiver that is younger than the watch may have replaced the one that got them.
    boolean wasThere = receiver.ageMicros(receiver.now) >= link.agent().watchedMicros();
    boolean lost =
        got == 0
            && sentEarlier > gotEver
            && ((wasThere && sent >= MIN_PATTERN) || (young && gotEver == 0));
    return lost ? Optional.of(Symptom.UNDELIVERED) : Optional.empty();
  }

  private static boolean wouldSeeThem(ObservedAgent receiver) {
    return receiver.state() == State.RUNNING
        && receiver.lastAsks() > 1
        && !receiver.now.has(Metrics.TAP_PART_OFF)
        && receiver.links().stream().noneMatch(ObservedLink::isMany);
  }
}
