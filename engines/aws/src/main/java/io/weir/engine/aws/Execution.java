package io.weir.engine.aws;

import io.weir.core.CurrentSpan;
import io.weir.core.Transfer;
import io.weir.spi.Cause;
import io.weir.spi.Fault;
import java.lang.ref.Cleaner;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import software.amazon.awssdk.core.ClientType;
import software.amazon.awssdk.core.exception.ApiCallTimeoutException;
import software.amazon.awssdk.core.interceptor.ExecutionAttributes;
import software.amazon.awssdk.core.interceptor.SdkExecutionAttribute;
import software.amazon.awssdk.http.SdkHttpMethod;
import software.amazon.awssdk.http.SdkHttpRequest;
import software.amazon.awssdk.http.SdkHttpResponse;

/**
 * One call of the client, with the transfer of its latest attempt. It is also the flow of the
 * request's body, which waits for the server unless it waits for its own source. Any thread may use
 * it.
 *
 * <p>An attempt without an answer may still be in the client's own pool, or may have been canceled.
 * The SDK's metrics show both, so with them the wait is the store's until they say otherwise.
 * Without them it is the store's only if the attempt is seen to use a connection, or while the
 * store is {@linkplain ClientActivity silent} to all.
 */
final class Execution implements Flow {
  private static final Set<String> DOWNLOADS =
      Set.of("GetObject", "GetObjectAnnotation", "GetObjectTorrent", "PresignedUrlDownload");
  private static final Cleaner CLEANER = Cleaner.create();
  private static final long SECOND = TimeUnit.SECONDS.toNanos(1);

  /** What is known of an attempt that has no answer yet. */
  private enum Wait {
    /** It may be in the client's pool. */
    UNCERTAIN,
    /** It may be in the pool, but then the pool waits for a silent store. */
    PRESUMED,
    /** It has a connection. */
    CONNECTED,
    /** The SDK has let go of its body early, so it waits for nobody. */
    DROPPED
  }

  final S3Meter owner;
  final String operation;
  final boolean isAsynchronous;
  private final CompletableFuture<Void> returned = new CompletableFuture<>();
  private final @Nullable String fixedId;
  private final CallMetrics metrics;
  private final CurrentSpan span = CurrentSpan.get();
  private final Thread caller = Thread.currentThread();
  private final long madeNanos = System.nanoTime();

  // Guarded by this. Earlier attempts that got no answer may never have left the client's own pool,
  // which only the call's failure can show.
  private final List<Transfer> unanswered = new ArrayList<>();
  private @Nullable Transfer transfer;
  private @Nullable Download download;
  private boolean answered;
  private long sent;
  private long startNanos;
  private int ahead;
  private Wait wait = Wait.UNCERTAIN;
  private long bodyLength;
  private boolean waitsForSource;
  private long askedSourceNanos;

  /** Makes one on the caller's thread, whose span it takes. */
  Execution(
      S3Meter owner, String operation, @Nullable String fixedId, ExecutionAttributes attributes) {
    this.owner = owner;
    this.operation = operation;
    this.fixedId = fixedId;
    isAsynchronous = attributes.getAttribute(SdkExecutionAttribute.CLIENT_TYPE) == ClientType.ASYNC;
    metrics = CallMetrics.of(attributes);
  }

  /**
   * The SDK does not say why it retries, so an attempt that is still open goes by how far it got.
   */
  synchronized void attempt(Transfer next) {
    if (transfer != null) {
      stopWaiting(transfer);
      if (isStarved()) {
        transfer.end(Cause.SUPERSEDED, Fault.NONE);
      } else if (!answered || (download != null && download.isUnwanted())) {
        // A body that nobody wants did not break: the application had nowhere to put it.
        unanswered.add(transfer);
      } else {
        // A success that is no download had an error in its body.
        transfer.end(download == null ? Cause.BACKEND : Cause.REMOTE_DISCONNECT, Fault.PEER);
      }
    }
    ahead = owner.burst.getAndIncrement();
    transfer =
        next.id(fixedId == null ? operation : fixedId)
            .operation(operation)
            .trace(span.traceId(), span.spanId());
    download = null;
    answered = false;
    waitsForSource = false;
    sent = 0;
    startNanos = System.nanoTime();
    wait = metrics.areKept() ? Wait.CONNECTED : Wait.UNCERTAIN;
    if (wait == Wait.UNCERTAIN) {
      transfer.idle();
    }
    Patrol.add(this);
  }

  /** An attempt that has been answered, or never will be, also ends its client's burst. */
  private void stopWaiting(Transfer attempt) {
    attempt.idle();
    owner.burst.set(0);
    if (download != null) {
      download.releaseConnection();
    }
  }

  /** Learns whether an unanswered attempt waits for the pool or for the store, or is over. */
  synchronized void look() {
    if (transfer == null || answered || returned.isDone()) {
      return;
    }
    if (metrics.isOver()) {
      transfer.idle();
      return;
    }
    if (metrics.waitedForPool(Long.MAX_VALUE, ahead)) {
      transfer.busy();
      wait = Wait.UNCERTAIN;
    } else if (wait != Wait.CONNECTED && System.nanoTime() - startNanos > SECOND / 2) {
      if (metrics.areKept() || (!isAsynchronous && isInSocket(caller))) {
        reached(0, /* wantsMore= */ false);
      } else if (wait != Wait.DROPPED) {
        presume(transfer);
      }
    }
    Patrol.add(this);
  }

  private void presume(Transfer attempt) {
    boolean waits = owner.activity.isSilent(startNanos);
    if (!waits) {
      attempt.idle();
      owner.warnOfNoMetrics();
    } else if (wait != Wait.PRESUMED) {
      attempt.moved(0);
    }
    wait = waits ? Wait.PRESUMED : Wait.UNCERTAIN;
  }

  /** Reading a stack may pause the JVM, so the many threads that wait for a pool are spared. */
  private static boolean isInSocket(Thread thread) {
    return thread.getState() == Thread.State.RUNNABLE
        && Stream.of(thread.getStackTrace())
            .anyMatch(frame -> frame.getClassName().startsWith("java.net.Socket"));
  }

  @Override
  public void wanted() {
    reached(0, /* wantsMore= */ true);
  }

  /** Counts no byte of an attempt twice, though the SDK may read the body again to sign it. */
  @Override
  public synchronized void reached(long position, boolean wantsMore) {
    if (transfer != null && !answered) {
      wait = Wait.CONNECTED;
      transfer.moved(Math.max(0, position - sent));
      if (position > sent) {
        sent = position;
        owner.activity.progressed();
      }
      waitsForSource = wantsMore;
      if (wantsMore) {
        askedSourceNanos = System.nanoTime();
        transfer.busy();
      }
    }
  }

  synchronized void willSend(long bytes) {
    bodyLength = bytes;
  }

  /** Without its metrics, the SDK shows a canceled future only by letting go of a body early. */
  @Override
  public synchronized void ended() {
    reached(0, /* wantsMore= */ false);
    if (transfer != null && !answered && isAsynchronous && !metrics.areKept()) {
      wait = sent < bodyLength ? Wait.DROPPED : Wait.UNCERTAIN;
      transfer.idle();
    }
  }

  /** The SDK lets go of a source when it has all the bytes, and when it gives up the wait. */
  @Override
  public synchronized void closed() {
    boolean gaveUp = isStarved();
    ended();
    waitsForSource = gaveUp;
  }

  private boolean isStarved() {
    return !answered && waitsForSource && System.nanoTime() - askedSourceNanos > SECOND;
  }

  /** The application's own body could not be read. That is often its own client's cancel. */
  @Override
  public synchronized void failed(Throwable cause) {
    if (transfer != null && !answered) {
      transfer.end(Cause.CANCELED, Fault.NONE);
    }
  }

  synchronized void answered(SdkHttpRequest request, SdkHttpResponse response) {
    if (transfer == null) {
      return;
    }
    answered = true;
    owner.activity.progressed();
    // The next move is the application's, or that of a copy, which may run for minutes.
    stopWaiting(transfer);
    endUnanswered(Cause.SUPERSEDED, Fault.NONE);
    var headers = new AnswerHeaders(response);
    if (fixedId == null && headers.requestId != null) {
      transfer.id(operation + " " + headers.requestId);
    }
    int status = response.statusCode();
    if (status == 304 || (status == 404 && request.method() == SdkHttpMethod.HEAD)) {
      transfer.done(); // Each answers the question that was asked.
    } else if (!response.isSuccessful()) {
      owner.failures.record(transfer, status);
    } else if (DOWNLOADS.contains(operation)) {
      download = new Download(this, transfer, headers);
    }
  }

  private void endUnanswered(Cause cause, Fault fault) {
    unanswered.forEach(attempt -> attempt.end(cause, fault));
    unanswered.clear();
  }

  /** Returns the flow of the response's body, if that is an object. */
  synchronized @Nullable Flow download() {
    return download;
  }

  /** A download goes on until its body has been read. */
  synchronized void callSucceeded() {
    returned.complete(null);
    if (download != null) {
      download.callReturned();
    } else if (transfer != null) {
      transfer.done();
    }
  }

  synchronized void callFailed(Throwable cause) {
    returned.complete(null);
    if (transfer == null) {
      return;
    }
    stopWaiting(transfer);
    unanswered.add(transfer);
    // Apache's client 5 throws a bare cancellation when a time limit ends the wait for its pool.
    boolean late = S3Failures.isTimeout(cause) || cause instanceof CancellationException;
    if (download != null) {
      download.callFailed(cause);
    } else if (!answered && late && metrics.waitedForPool(System.nanoTime() - startNanos, ahead)) {
      endUnanswered(Cause.EXHAUSTED, Fault.SELF);
    } else if (!answered && waitsForSource && S3Failures.isTimeout(cause)) {
      transfer.end(Cause.TIMEOUT, Fault.SELF);
    } else if (!answered && S3Failures.isLimit(cause) && mayBeInPool()) {
      // Many answers of any other cause would count against the caller.
      endUnanswered(Cause.SUPERSEDED, Fault.NONE);
      owner.warnOfNoMetrics();
    }
    unanswered.forEach(each -> owner.failures.record(each, cause)); // Only a first ending counts.
    unanswered.clear();
  }

  private boolean mayBeInPool() {
    return wait != Wait.CONNECTED && !metrics.areKept() && !owner.activity.isSilent(startNanos);
  }

  /**
   * The asynchronous client tells no interceptor when a call runs out of time or its future is
   * canceled, and such a call would stay open. So this cancels an attempt that is still open when
   * the SDK and the application have let go of it, and keeps the call's own time limit. The first
   * attempt's timer is the earliest, and the call's return stops them all.
   */
  @SuppressWarnings("FutureReturnValueIgnored") // The handler does not throw.
  void watch(Transfer attempt, Duration limit) {
    CLEANER.register(this, () -> attempt.end(Cause.CANCELED, Fault.NONE));
    if (limit.toMillis() > 0) {
      returned
          .orTimeout(limit.toMillis(), TimeUnit.MILLISECONDS)
          .exceptionally(
              timeout -> {
                limitPassed(limit);
                return null;
              });
    }
  }

  /** The SDK drops an attempt at the limit, so one that it dropped well before was canceled. */
  private synchronized void limitPassed(Duration limit) {
    long nearlyDue = madeNanos + limit.toNanos() / 10 * 9;
    boolean canceled =
        download == null
            ? metrics.wasDroppedWithin(nearlyDue - startNanos)
            : download.wasDroppedBefore(nearlyDue);
    callFailed(
        canceled ? new CancellationException() : ApiCallTimeoutException.create(limit.toMillis()));
  }
}
