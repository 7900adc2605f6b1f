package io.weir.engine.aws;

import io.weir.core.Peer;
import io.weir.core.Telemetry;
import io.weir.core.Transfer;
import io.weir.spi.Direction;
import io.weir.spi.ListedTransfer;
import io.weir.spi.Problems;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Publisher;
import org.reactivestreams.Subscriber;
import software.amazon.awssdk.core.RequestOverrideConfiguration;
import software.amazon.awssdk.core.SdkPlugin;
import software.amazon.awssdk.core.SdkRequest;
import software.amazon.awssdk.core.SdkServiceClientConfiguration;
import software.amazon.awssdk.core.async.AsyncRequestBody;
import software.amazon.awssdk.core.interceptor.Context;
import software.amazon.awssdk.core.interceptor.ExecutionAttribute;
import software.amazon.awssdk.core.interceptor.ExecutionAttributes;
import software.amazon.awssdk.core.interceptor.ExecutionInterceptor;
import software.amazon.awssdk.core.interceptor.SdkExecutionAttribute;
import software.amazon.awssdk.core.interceptor.SdkInternalExecutionAttribute;
import software.amazon.awssdk.core.sync.RequestBody;
import software.amazon.awssdk.http.ContentStreamProvider;
import software.amazon.awssdk.http.SdkHttpMethod;
import software.amazon.awssdk.http.SdkHttpRequest;

/**
 * Records each attempt of an S3 client's requests, synchronous or asynchronous, as one transfer
 * with the backend {@code s3}. Its bytes are the object's, its peer is the endpoint, and its id is
 * the operation with the server's request id.
 *
 * <pre>{@code
 * S3Client.builder().addPlugin(S3Meter.of(telemetry))
 * }</pre>
 *
 * <p>Any number of clients may share one. It ignores those of other services. Added as a mere
 * interceptor, it misses the checksum of a stream, and blames nobody for a wait that may be for the
 * client's own pool.
 */
public final class S3Meter implements SdkPlugin, ExecutionInterceptor {
  private static final Set<String> UPLOADS =
      Set.of("PutObject", "PutObjectAnnotation", "UploadPart", "WriteGetObjectResponse");

  // The SDK refuses a name that it has seen, as it would from an application deployed again.
  private static final ExecutionAttribute<Execution> EXECUTION =
      new ExecutionAttribute<>("io.weir." + UUID.randomUUID());

  /** The attempts that its client has begun since one last ended or was answered. */
  final AtomicInteger burst = new AtomicInteger();

  final ClientActivity activity = new ClientActivity();
  final S3Failures failures;
  final boolean hearsChecksums;
  private final Telemetry telemetry;
  private final boolean showsKeys;
  private final Problems problems = new Problems(S3Meter.class.getPackageName());

  private S3Meter(
      Telemetry telemetry, boolean showsKeys, S3Failures failures, boolean hearsChecksums) {
    this.hearsChecksums = hearsChecksums;
    this.failures = failures;
    this.telemetry = Objects.requireNonNull(telemetry, "telemetry");
    this.showsKeys = showsKeys;
  }

  /** Returns a meter from which no signature, credential or object key reaches an output. */
  public static S3Meter of(Telemetry telemetry) {
    var failures = new S3Failures(S3Meter::isServerError);
    return new S3Meter(telemetry, /* showsKeys= */ false, failures, /* hearsChecksums= */ false);
  }

  /** Returns one whose ids hold the end of the object's key in place of the request id. */
  public S3Meter withKeys() {
    return new S3Meter(telemetry, /* showsKeys= */ true, failures, hearsChecksums);
  }

  /**
   * Returns one that asks this classifier, in place of {@link #isServerError}, about the HTTP
   * status of each attempt that did not succeed. It must not block.
   */
  public S3Meter withServerErrors(IntPredicate isServerError) {
    var classified = new S3Failures(Objects.requireNonNull(isServerError, "isServerError"));
    return new S3Meter(telemetry, showsKeys, classified, hearsChecksums);
  }

  /**
   * Returns whether an HTTP status is a server's failure, and not an answer. Those are the 5xx,
   * which OpenTelemetry counts as a server's errors, and a refusal for load.
   */
  public static boolean isServerError(int status) {
    return status >= 500 || status == 429;
  }

  /**
   * Replaces any meter that the client has. The first interceptor wraps a response last, and so
   * hears what the SDK's checksums throw.
   */
  @Override
  public void configureClient(SdkServiceClientConfiguration.Builder client) {
    client.overrideConfiguration(
        overrides -> {
          List<ExecutionInterceptor> all = new ArrayList<>(overrides.executionInterceptors());
          all.removeIf(S3Meter.class::isInstance);
          all.add(0, new S3Meter(telemetry, showsKeys, failures, /* hearsChecksums= */ true));
          overrides.executionInterceptors(all).addMetricPublisher(CallMetrics.PUBLISHER);
        });
  }

  @Override
  public void beforeExecution(Context.BeforeExecution context, ExecutionAttributes attributes) {
    if ("S3".equalsIgnoreCase(attributes.getAttribute(SdkExecutionAttribute.SERVICE_NAME))) {
      String operation = attributes.getAttribute(SdkExecutionAttribute.OPERATION_NAME);
      String id = showsKeys ? withKey(operation, context.request()) : null;
      attributes.putAttribute(EXECUTION, new Execution(this, operation, id, attributes));
    }
  }

  private static @Nullable String withKey(String operation, SdkRequest request) {
    int room = ListedTransfer.MAX_ID_LENGTH - operation.length() - 1;
    return request
        .getValueForField("Key", String.class)
        .map(key -> operation + " " + key.substring(Math.max(0, key.length() - room)))
        .orElse(null);
  }

  /** Of several meters on one client the last records, so that nothing counts twice. */
  private Optional<Execution> execution(ExecutionAttributes attributes) {
    return attributes.getOptionalAttribute(EXECUTION).filter(execution -> execution.owner == this);
  }

  private Optional<Execution> upload(ExecutionAttributes attributes) {
    return execution(attributes).filter(execution -> UPLOADS.contains(execution.operation));
  }

  private Optional<Flow> download(ExecutionAttributes attributes) {
    return execution(attributes).map(Execution::download);
  }

  @Override
  public Optional<RequestBody> modifyHttpContent(
      Context.ModifyHttpRequest context, ExecutionAttributes attributes) {
    return context
        .requestBody()
        .map(body -> upload(attributes).map(to -> metered(body, to)).orElse(body));
  }

  @Override
  public Optional<AsyncRequestBody> modifyAsyncHttpContent(
      Context.ModifyHttpRequest context, ExecutionAttributes attributes) {
    return context
        .asyncRequestBody()
        .map(body -> upload(attributes).map(to -> metered(body, to)).orElse(body));
  }

  @Override
  public void beforeTransmission(
      Context.BeforeTransmission context, ExecutionAttributes attributes) {
    Execution execution = execution(attributes).orElse(null);
    if (execution == null) {
      return;
    }
    Transfer transfer = begin(context.httpRequest());
    execution.attempt(transfer);
    if (execution.isAsynchronous) {
      execution.watch(transfer, limitOf(context.request(), attributes));
    }
  }

  /** Returns zero for a call that has no time limit. */
  private static Duration limitOf(SdkRequest request, ExecutionAttributes attributes) {
    return request
        .overrideConfiguration()
        .flatMap(RequestOverrideConfiguration::apiCallTimeout)
        .or(
            () ->
                attributes
                    .getOptionalAttribute(SdkInternalExecutionAttribute.SDK_CLIENT)
                    .map(client -> client.serviceClientConfiguration().overrideConfiguration())
                    .flatMap(configuration -> configuration.apiCallTimeout()))
        .orElse(Duration.ZERO);
  }

  void warnOfNoMetrics() {
    problems.warn(
        "Weir cannot tell whether an S3 request waits for the store or for the client's own pool,"
            + " so it blames nobody, and may miss a store that hangs. Add the S3Meter with"
            + " addPlugin in place of addExecutionInterceptor.");
  }

  private Transfer begin(SdkHttpRequest request) {
    boolean reads = request.method() == SdkHttpMethod.GET || request.method() == SdkHttpMethod.HEAD;
    try (Peer peer = telemetry.serverPeer("s3", request.host() + ":" + request.port())) {
      return telemetry.begin(peer, reads ? Direction.RX : Direction.TX);
    }
  }

  @Override
  public void afterTransmission(Context.AfterTransmission context, ExecutionAttributes attributes) {
    execution(attributes)
        .ifPresent(execution -> execution.answered(context.httpRequest(), context.httpResponse()));
  }

  @Override
  public Optional<InputStream> modifyHttpResponseContent(
      Context.ModifyHttpResponse context, ExecutionAttributes attributes) {
    Optional<Flow> download = download(attributes);
    return context
        .responseBody()
        .map(body -> download.<InputStream>map(to -> new MeteredStream(body, to)).orElse(body));
  }

  @Override
  public Optional<Publisher<ByteBuffer>> modifyAsyncHttpResponseContent(
      Context.ModifyHttpResponse context, ExecutionAttributes attributes) {
    Optional<Flow> download = download(attributes);
    if (download.isEmpty()) {
      return context.responsePublisher();
    }
    return context
        .responsePublisher()
        .map(body -> reader -> body.subscribe(new MeteredSubscriber(reader, download.get())));
  }

  @Override
  public void afterExecution(Context.AfterExecution context, ExecutionAttributes attributes) {
    execution(attributes).ifPresent(Execution::callSucceeded);
  }

  @Override
  public void onExecutionFailure(Context.FailedExecution context, ExecutionAttributes attributes) {
    execution(attributes).ifPresent(execution -> execution.callFailed(context.exception()));
  }

  /** Wraps the body of a request, so that a flow hears of every pass over it. */
  private static RequestBody metered(RequestBody body, Flow flow) {
    ContentStreamProvider source = body.contentStreamProvider();
    var metered =
        new ContentStreamProvider() {
          @Override
          public InputStream newStream() {
            return new MeteredStream(source.newStream(), flow);
          }

          @Override
          public String name() {
            return source.name();
          }
        };
    return body.optionalContentLength()
        .map(length -> RequestBody.fromContentProvider(metered, length, body.contentType()))
        .orElseGet(() -> RequestBody.fromContentProvider(metered, body.contentType()));
  }

  private static AsyncRequestBody metered(AsyncRequestBody body, Execution flow) {
    body.contentLength().ifPresent(flow::willSend);
    return new AsyncRequestBody() {
      @Override
      public void subscribe(Subscriber<? super ByteBuffer> reader) {
        body.subscribe(new MeteredSubscriber(reader, flow));
      }

      @Override
      public Optional<Long> contentLength() {
        return body.contentLength();
      }

      @Override
      public String contentType() {
        return body.contentType();
      }

      @Override
      public String body() {
        return body.body();
      }
    };
  }
}
