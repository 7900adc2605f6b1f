package io.weir.findings;

import io.weir.spi.Finding.Kind;

/** What one link shows by itself, the gravest first. It says who can be at fault, not who is. */
enum Symptom {
  /** A transfer is known to have waited far longer than is usual. */
  WAITS(Kind.STUCK, Suspect.EITHER),
  /** The agent gives up each transfer after a long wait, and none completes. */
  UNANSWERED(Kind.STUCK, Suspect.EITHER),
  /** Transfers fail after the peer was asked, or the link has broken. */
  FAILS(Kind.FAILING, Suspect.EITHER),
  NO_HANDSHAKE(Kind.CANNOT_CONNECT, Suspect.EITHER),
  /** The agent's own record of the peer refuses a new one. */
  STALE_HANDSHAKE(Kind.CANNOT_CONNECT, Suspect.AGENT),
  /** The link broke, and the peer is well. */
  LEFT_BROKEN(Kind.MUST_RECONNECT, Suspect.AGENT),
  REFUSED(Kind.CALLER_ERRORS, Suspect.AGENT),
  /** The agent cancels most of its transfers before they could have ended. */
  UNDONE(Kind.CALLER_ERRORS, Suspect.AGENT),
  /** The agent refuses nearly all the calls of one client. */
  TURNED_AWAY(Kind.CALLER_ERRORS, Suspect.PEER),
  THROTTLED(Kind.THROTTLED, Suspect.PEER),
  UNDELIVERED(Kind.UNDELIVERED, Suspect.AGENT),
  /** A call that needs no answer from the peer has not returned. */
  IN_CALL(Kind.SLOW_CALLER, Suspect.AGENT),
  SLOW_POST(Kind.SLOW_CALLER, Suspect.AGENT),
  /** The work advances only when it is polled, and that is seldom. */
  POLL_DRIVEN(Kind.SLOW_CALLER, Suspect.AGENT),
  UNPOLLED(Kind.POLLS_LATE, Suspect.AGENT),
  LATE(Kind.POLLS_LATE, Suspect.AGENT),
  TCP(Kind.TCP_ONLY, Suspect.EITHER),
  SLOW(Kind.SLOW_PEER, Suspect.EITHER),
  /** Transfers stay open while later ones complete. */
  FORGOTTEN(Kind.LEAK, Suspect.AGENT);

  enum Suspect {
    AGENT,
    PEER,
    EITHER
  }

  final Kind kind;
  final Suspect suspect;

  Symptom(Kind kind, Suspect suspect) {
    this.kind = kind;
    this.suspect = suspect;
  }

  boolean isWait() {
    return this == WAITS || this == UNANSWERED || this == SLOW;
  }

  /**
   * A peer that runs may still hang or have lost its network, which only its other users can show.
   */
  boolean couldBeThePeer() {
    return this == LEFT_BROKEN || this == UNDELIVERED || this == UNDONE || this == IN_CALL;
  }
}
