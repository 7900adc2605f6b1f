package io.weir.exporter.otlp;

import java.time.Duration;

/**
 * What became of one request.
 *
 * @param problem empty if all went well; it may repeat a secret
 * @param remedy empty unless the problem points to one
 * @param retryable whether the specification lets the same request be sent again
 * @param pause how long the receiver asks to be left alone; zero if it does not
 */
record Reply(Outcome outcome, String problem, String remedy, boolean retryable, Duration pause) {
  enum Outcome {
    /** A problem that comes with this is only a warning. */
    ACCEPTED,
    /** The receiver rejected some points. The specification forbids sending them again. */
    ACCEPTED_IN_PART,
    /** The receiver objects to something in this request, and may take others. */
    INVALID,
    /** The receiver may take the same points in smaller requests. */
    TOO_LARGE,
    /** The receiver may take the same request later. */
    BUSY,
    /** The receiver will not take this request. */
    REFUSED,
    /** The receiver may have taken it. */
    UNANSWERED
  }

  static final Reply ACCEPTED = new Reply(Outcome.ACCEPTED, "", "");

  Reply(Outcome outcome, String problem, String remedy) {
    this(outcome, problem, remedy, /* retryable= */ false, Duration.ZERO);
  }
}
