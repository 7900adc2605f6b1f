package io.weir.engine.aws;

import io.weir.core.Transfer;
import io.weir.spi.Cause;
import io.weir.spi.Fault;
import java.io.IOException;
import java.nio.file.FileSystemException;
import java.util.Objects;
import java.util.concurrent.RejectedExecutionException;
import java.util.function.IntPredicate;
import java.util.function.Predicate;
import java.util.stream.Stream;
import software.amazon.awssdk.core.exception.AbortedException;
import software.amazon.awssdk.core.exception.ApiCallAttemptTimeoutException;
import software.amazon.awssdk.core.exception.ApiCallTimeoutException;
import software.amazon.awssdk.core.exception.SdkServiceException;

/** Ends a transfer with the cause and the fault that an HTTP status or an exception stands for. */
record S3Failures(IntPredicate classifier) {
  // A chain of causes may be a loop.
  private static final int MAX_CAUSES = 16;

  void record(Transfer transfer, int status) {
    // A copy can fail in the body of a success.
    boolean fails = status / 100 == 2 || isServerError(status);
    transfer.end(causeOf(status), fails ? Fault.PEER : Fault.NONE);
  }

  private boolean isServerError(int status) {
    try {
      return classifier.test(status);
    } catch (RuntimeException e) {
      return S3Meter.isServerError(status); // The application's call must go on.
    }
  }

  private static Cause causeOf(int status) {
    return switch (status) {
      // SlowDown is a 503, and the answer to a HEAD has no body in which to say so.
      case 429, 503 -> Cause.THROTTLED;
      case 408, 504 -> Cause.TIMEOUT;
      case 401, 403 -> Cause.NOT_ALLOWED;
      case 301, 307, 404 -> Cause.NOT_FOUND;
      case 409, 412 -> Cause.MISMATCH;
      case 405, 501 -> Cause.NOT_SUPPORTED;
      default -> status / 100 == 4 ? Cause.INVALID_PARAM : Cause.BACKEND;
    };
  }

  void record(Transfer transfer, Throwable failure) {
    if (failure instanceof SdkServiceException refusal) {
      record(transfer, refusal.statusCode());
    } else if (has(failure, S3Failures::isBadChecksum)) {
      transfer.end(Cause.MISMATCH, Fault.PEER);
    } else if (has(failure, S3Failures::isMisuse)) {
      transfer.end(Cause.INVALID_PARAM, Fault.SELF);
    } else if (has(failure, it -> isOfThePool(it) || isOfAFile(it))) {
      transfer.end(Cause.EXHAUSTED, Fault.SELF);
    } else if (isTimeout(failure)) {
      transfer.end(Cause.TIMEOUT, Fault.PEER);
    } else if (has(
        failure, it -> it instanceof AbortedException || says(it, "CancellationException"))) {
      transfer.end(Cause.CANCELED, Fault.NONE);
    } else if (has(failure, IOException.class::isInstance)) {
      transfer.end(Cause.REMOTE_DISCONNECT, Fault.PEER);
    } else if (has(failure, it -> it instanceof IllegalStateException || isOfAnInterceptor(it))) {
      transfer.end(Cause.INVALID_PARAM, Fault.SELF); // Each part of a closed client has its words.
    } else {
      transfer.end(Cause.UNKNOWN, Fault.PEER);
    }
  }

  /** The SDK, the JDK and each HTTP client have types of their own, which share only a name. */
  static boolean isTimeout(Throwable failure) {
    return has(failure, it -> it.getClass().getName().endsWith("TimeoutException"));
  }

  /** Returns whether the SDK's own limit passed, which says nothing of where the time went. */
  static boolean isLimit(Throwable failure) {
    return has(
        failure,
        it ->
            it instanceof ApiCallTimeoutException || it instanceof ApiCallAttemptTimeoutException);
  }

  /** Netty's client gives a body these words when the SDK itself has ended the attempt. */
  static boolean isDropped(Throwable failure) {
    return says(failure, "Request cancelled");
  }

  /** Returns whether a download's bytes were wrong, or could not be stored. */
  static boolean concernsBody(Throwable failure) {
    return has(failure, it -> isBadChecksum(it) || isOfAFile(it));
  }

  private static boolean isBadChecksum(Throwable cause) {
    return says(cause, "different checksum");
  }

  /** A full disk is a plain IOException in the locale's words, so only its origin tells. */
  private static boolean isOfAFile(Throwable cause) {
    StackTraceElement[] frames = cause.getStackTrace();
    return cause instanceof IOException
        && frames.length > 0
        && frames[0].getClassName().contains("File");
  }

  /** An application's interceptor may refuse a request or its answer with any exception. */
  private static boolean isOfAnInterceptor(Throwable cause) {
    return Stream.of(cause.getStackTrace())
        .anyMatch(frame -> frame.getClassName().endsWith(".ExecutionInterceptorChain"));
  }

  /** Apache's clients 4 and 5 have a type for it, and Netty's only words. */
  private static boolean isOfThePool(Throwable cause) {
    return says(cause, "ConnectionPoolTimeoutException")
        || says(cause, "ConnectionRequestTimeoutException")
        || says(cause, "Acquire operation took longer")
        || says(cause, "Too many outstanding acquire operations");
  }

  /** The application has named a file that cannot be opened, or has closed its client. */
  private static boolean isMisuse(Throwable cause) {
    return cause instanceof FileSystemException || cause instanceof RejectedExecutionException;
  }

  /** Looks in its type's name and in its message. */
  private static boolean says(Throwable cause, String words) {
    return cause.toString().contains(words);
  }

  private static boolean has(Throwable failure, Predicate<Throwable> cause) {
    return Stream.iterate(failure, Objects::nonNull, Throwable::getCause)
        .limit(MAX_CAUSES)
        .anyMatch(cause);
  }
}
