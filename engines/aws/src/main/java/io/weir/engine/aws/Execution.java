package io.weir.engine.aws;

import io.weir.core.CurrentSpan;
import io.weir.core.Transfer;
import io.weir.spi.Cause;
import io.weir.spi.Fault;
import java.lang.ref.Cleaner;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import software.amazon.awssdk.core.RequestOverrideConfiguration;
import software.amazon.awssdk.core.SdkRequest;
import software.amazon.awssdk.core.interceptor.ExecutionAttributes;
import software.amazon.awssdk.core.interceptor.SdkExecutionAttribute;
import software.amazon.awssdk.core.interceptor.SdkInternalExecutionAttribute;
import software.amazon.awssdk.http.SdkHttpMethod;
import software.amazon.awssdk.http.SdkHttpRequest;
import software.amazon.awssdk.http.SdkHttpResponse;
import software.amazon.awssdk.metrics.MetricCollection;

/**
 * One call of the client, with the transfer of its latest attempt. It is also the flow of the
 * request's body, which waits for the server unless it waits for its own source. Any thread may use
 * it.
 */
final class Execution implements Flow {
  private static final Set<String> DOWNLOADS =
      Set.of("GetObject", "GetObjectAnnotation", "GetObjectTorrent", "PresignedUrlDownload");
  private static final Cleaner CLEANER = Cleaner.create();

  final S3Meter owner;
  final String operation;
  private final CompletableFuture<Void> returned = new CompletableFuture<>();
  private final @Nullable String fixedId;
  private final ExecutionAttributes attributes;
  private final CurrentSpan span = CurrentSpan.get();

  // Guarded by this. Earlier attempts that got no answer may never have left the client's own pool,
  // which only the call's failure can show.
  private final List<Transfer> unanswered = new ArrayList<>();
  private @Nullable Transfer transfer;
  private @Nullable Download download;
  private boolean answered;
  private long sent;
  private long startNanos;
  private int ahead;
  private boolean queued;
  private boolean waitsForSource;
  private long askedSourceNanos;

  /** Makes one on the caller's thread, whose span it takes. */
  Execution(
      S3Meter owner, String operation, @Nullable String fixedId, ExecutionAttributes attributes) {
    this.owner = owner;
    this.operation = operation;
    this.fixedId = fixedId;
    this.attributes = attributes;
  }

  /**
   * The SDK does not say why it retries, so an attempt that is still open goes by how far it got.
   */
  synchronized void attempt(Transfer next) {
    if (transfer != null && isStarved()) {
      transfer.end(Cause.SUPERSEDED, Fault.NONE);
    }
    // A body that nobody wants did not break: the application had nowhere to put it.
    if (transfer != null && (!answered || (download != null && download.isUnwanted()))) {
      transfer.idle();
      unanswered.add(transfer);
    } else if (transfer != null) {
      // A success that is no download had an error in its body.
      transfer.end(download == null ? Cause.BACKEND : Cause.REMOTE_DISCONNECT, Fault.PEER);
    }
    if (transfer != null) {
      owner.burst.set(0);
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
    Patrol.add(this);
  }

  /** Learns from the SDK's metrics whether an unanswered attempt waits for the pool, or is over. */
  synchronized void look() {
    if (transfer == null || answered || returned.isDone()) {
      return;
    }
    if (metricsShow(CallMetrics::isOver)) {
      transfer.idle();
      return;
    }
    if (metricsShow(call -> CallMetrics.waitedForPool(call, Long.MAX_VALUE, ahead))) {
      transfer.busy();
      queued = true;
    } else if (queued) {
      reached(0, /* wantsMore= */ false);
    }
    Patrol.add(this);
  }

  @Override
  public void wanted() {
    reached(0, /* wantsMore= */ true);
  }

  /** Counts no byte of an attempt twice, though the SDK may read the body again to sign it. */
  @Override
  public synchronized void reached(long position, boolean wantsMore) {
    if (transfer != null && !answered) {
      queued = false;
      transfer.moved(Math.max(0, position - sent));
      sent = Math.max(sent, position);
      waitsForSource = wantsMore;
      if (wantsMore) {
        askedSourceNanos = System.nanoTime();
        transfer.busy();
      }
    }
  }

  @Override
  public void ended() {
    reached(0, /* wantsMore= */ false);
  }

  /** The SDK lets go of a source when it has all the bytes, and when it gives up the wait. */
  @Override
  public synchronized void closed() {
    boolean gaveUp = isStarved();
    ended();
    waitsForSource = gaveUp;
  }

  private boolean isStarved() {
    return !answered
        && waitsForSource
        && System.nanoTime() - askedSourceNanos > TimeUnit.SECONDS.toNanos(1);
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
    owner.burst.set(0);
    unanswered.forEach(earlier -> earlier.end(Cause.SUPERSEDED, Fault.NONE));
    unanswered.clear();
    var headers = new AnswerHeaders(response);
    if (fixedId == null && headers.requestId != null) {
      transfer.id(operation + " " + headers.requestId);
    }
    // The next move is the application's, or that of a copy, which may run for minutes.
    transfer.idle();
    int status = response.statusCode();
    if (status == 304 || (status == 404 && request.method() == SdkHttpMethod.HEAD)) {
      transfer.done(); // Each answers the question that was asked.
    } else if (!response.isSuccessful()) {
      owner.failures.record(transfer, status);
    } else if (DOWNLOADS.contains(operation)) {
      download = new Download(this, transfer, headers);
    }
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
    owner.burst.set(0);
    unanswered.add(transfer);
    // Apache's client 5 throws a bare cancellation when a time limit ends the wait for its pool.
    boolean late = S3Failures.isTimeout(cause) || cause instanceof CancellationException;
    long nanos = System.nanoTime() - startNanos;
    if (!answered && late && metricsShow(call -> CallMetrics.waitedForPool(call, nanos, ahead))) {
      unanswered.forEach(each -> each.end(Cause.EXHAUSTED, Fault.SELF));
    } else if (!answered && waitsForSource && S3Failures.isTimeout(cause)) {
      transfer.end(Cause.TIMEOUT, Fault.SELF);
    } else if (download != null) {
      download.callFailed(cause);
    }
    unanswered.forEach(each -> owner.failures.record(each, cause)); // Only a first ending counts.
    unanswered.clear();
  }

  private boolean metricsShow(Predicate<MetricCollection> what) {
    return attributes
        .getOptionalAttribute(SdkExecutionAttribute.API_CALL_METRIC_COLLECTOR)
        .filter(call -> what.test(call.collect()))
        .isPresent();
  }

  /**
   * The asynchronous client tells no interceptor when a call runs out of time or its future is
   * canceled, and such a call would stay open. So this cancels an attempt that is still open when
   * the SDK and the application have let go of it, and keeps the call's own time limit. The first
   * attempt's timer is the earliest, and the call's return stops them all.
   */
  @SuppressWarnings("FutureReturnValueIgnored") // The handler does not throw.
  void watch(Transfer attempt, SdkRequest request) {
    CLEANER.register(this, () -> attempt.end(Cause.CANCELED, Fault.NONE));
    long millis = limitOf(request).map(Duration::toMillis).orElse(0L);
    if (millis > 0) {
      returned
          .orTimeout(millis, TimeUnit.MILLISECONDS)
          .exceptionally(
              timeout -> {
                callFailed(timeout);
                return null;
              });
    }
  }

  private Optional<Duration> limitOf(SdkRequest request) {
    return request
        .overrideConfiguration()
        .flatMap(RequestOverrideConfiguration::apiCallTimeout)
        .or(
            () ->
                attributes
                    .getOptionalAttribute(SdkInternalExecutionAttribute.SDK_CLIENT)
                    .map(client -> client.serviceClientConfiguration().overrideConfiguration())
                    .flatMap(configuration -> configuration.apiCallTimeout()));
  }
}
