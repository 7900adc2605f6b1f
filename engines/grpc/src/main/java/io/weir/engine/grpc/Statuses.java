package io.weir.engine.grpc;

import io.grpc.Deadline;
import io.grpc.Status;
import io.weir.spi.Cause;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Reads the status of a call that did not succeed: its cause, and whether the server failed. */
record Statuses(Predicate<Status> classifier) {
  /**
   * Returns a status as it was meant. A client resets its stream at the deadline, which the other
   * layers and the server take for a cancel.
   */
  static Status meant(Status status, @Nullable Deadline nearlyDue) {
    boolean late = causeOf(status) == Cause.CANCELED && nearlyDue != null && nearlyDue.isExpired();
    return late ? Status.DEADLINE_EXCEEDED : status;
  }

  static Cause causeOf(Status status) {
    return switch (status.getCode()) {
      case DEADLINE_EXCEEDED -> Cause.TIMEOUT;
      // gRPC gives these two codes for reasons of its own too, which only the text tells apart.
      case RESOURCE_EXHAUSTED ->
          says(status, "exceeds maximum size") ? Cause.INVALID_PARAM : Cause.THROTTLED;
      case CANCELLED ->
          says(status, "RetriableStream committed") ? Cause.SUPERSEDED : Cause.CANCELED;
      case UNAVAILABLE -> Cause.REMOTE_DISCONNECT;
      case NOT_FOUND -> Cause.NOT_FOUND;
      case UNIMPLEMENTED -> Cause.NOT_SUPPORTED;
      case INVALID_ARGUMENT, OUT_OF_RANGE -> Cause.INVALID_PARAM;
      case PERMISSION_DENIED, UNAUTHENTICATED -> Cause.NOT_ALLOWED;
      case FAILED_PRECONDITION, ALREADY_EXISTS, ABORTED -> Cause.MISMATCH;
      case INTERNAL, DATA_LOSS -> Cause.BACKEND;
      case OK, UNKNOWN -> Cause.UNKNOWN;
    };
  }

  /** Returns whether a channel gave it because its owner had shut it down. */
  static boolean isOfShutdown(Status status) {
    return status.getCode() == Status.Code.UNAVAILABLE && says(status, "Channel shutdown");
  }

  private static boolean says(Status status, String words) {
    String description = status.getDescription();
    return description != null && description.contains(words);
  }

  boolean isServerError(Status status) {
    try {
      return causeOf(status) != Cause.SUPERSEDED && classifier.test(status);
    } catch (RuntimeException e) {
      return MeteredGrpc.isServerError(status); // The transport's thread must go on.
    }
  }
}
